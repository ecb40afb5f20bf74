package tests;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static tests.Data.assertFails;
import static tests.Data.floats;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.Test;
import org.pytorch.IValue;
import org.pytorch.Module;
import org.pytorch.Tensor;

/** Every kind of IValue, into the model and back. The model's `forward` returns its argument. */
public class ValuesTest {
  private static final IValue NO_WORDS = IValue.listFrom(new IValue[0]);
  private static final IValue NO_TABLE = IValue.dictStringKeyFrom(Collections.emptyMap());
  private static final IValue NO_COUNTS = IValue.dictLongKeyFrom(Collections.emptyMap());

  private final Module api = Data.api();

  @Test
  public void numbersAndTheirLists() {
    boolean[] bools = {true, false, true};
    long[] longs = {Long.MIN_VALUE, -1, Long.MAX_VALUE};
    double[] doubles = {Double.NaN, -0.0, Double.MIN_VALUE};
    assertTrue(api.forward(IValue.optionalNull()).isNull());
    assertTrue(api.forward(IValue.from(true)).toBool());
    assertEquals(Long.MIN_VALUE, api.forward(IValue.from(Long.MIN_VALUE)).toLong());
    assertEquals(Math.PI, api.forward(IValue.from(Math.PI)).toDouble(), 0);
    assertArrayEquals(bools, api.forward(IValue.listFrom(bools)).toBoolList());
    assertArrayEquals(longs, api.forward(IValue.listFrom(longs)).toLongList());
    assertTrue(Arrays.equals(doubles, api.forward(IValue.listFrom(doubles)).toDoubleList()));
    assertEquals(0, api.forward(IValue.listFrom(new double[0])).toDoubleList().length);
  }

  @Test
  public void theModelSeesRealUtf8() {
    String text = "a\0é😀";
    long[] bytes = {'a', 0, 0xC3, 0xA9, 0xF0, 0x9F, 0x98, 0x80};
    assertArrayEquals(bytes, api.runMethod("utf8", IValue.from(text)).toLongList());
    assertEquals(text, api.forward(IValue.from(text)).toStr());
    assertEquals("", api.forward(IValue.from("")).toStr());
    assertEquals("?", api.forward(IValue.from("😀".substring(0, 1))).toStr());
  }

  @Test
  public void containersNestAndDictsKeepTheirOrder() {
    Map<String, IValue> map = new LinkedHashMap<>();
    map.put("z\0😀", IValue.listFrom(Data.vector(1, 2).toTensor(), Data.vector(3).toTensor()));
    map.put("a", IValue.listFrom(new Tensor[0]));
    IValue strings = IValue.listFrom(IValue.from("x"), IValue.from("y"));
    IValue counts = IValue.dictLongKeyFrom(Collections.singletonMap(-5L, IValue.from(0.5)));
    IValue[] tuple =
        api.forward(IValue.tupleFrom(IValue.dictStringKeyFrom(map), strings, counts)).toTuple();

    Map<String, IValue> result = tuple[0].toDictStringKey();
    assertEquals(Arrays.asList("z\0😀", "a"), new ArrayList<>(result.keySet()));
    assertArrayEquals(
        new float[] {3}, result.get("z\0😀").toTensorList()[1].getDataAsFloatArray(), 0);
    assertEquals("y", tuple[1].toList()[1].toStr());
    assertEquals(0.5, tuple[2].toDictLongKey().get(-5L).toDouble(), 0);
  }

  @Test
  public void aContainerTakesItsTypeFromTheMethod() {
    IValue table = IValue.dictStringKeyFrom(Collections.singletonMap("k", IValue.listFrom(4L, 5L)));
    IValue[] result = api.runMethod("typed", NO_WORDS, table, NO_COUNTS).toTuple();
    assertEquals("end", result[0].toList()[0].toStr());
    assertEquals(5, result[1].toDictStringKey().get("k").toList()[1].toLong());
    assertTrue(result[2].toDictLongKey().isEmpty());
  }

  @Test
  public void aListOfOptionalsComesBackWithItsNones() {
    IValue[] list = api.runMethod("optionals").toList();
    assertEquals(1, list[0].toLong());
    assertTrue(list[1].isNull());
  }

  @Test
  public void anElementOfTheWrongTypeIsRefused() {
    Map<Long, IValue> mixed = new LinkedHashMap<>();
    mixed.put(1L, IValue.from(1));
    mixed.put(2L, IValue.from("two"));
    IValue counts = IValue.dictLongKeyFrom(mixed);
    IValue numbers = IValue.listFrom(1L, 2L);
    Class<IllegalArgumentException> type = IllegalArgumentException.class;
    assertFails(type, "String", () -> api.runMethod("typed", NO_WORDS, NO_TABLE, counts));
    assertFails(type, "Int", () -> api.runMethod("typed", numbers, NO_TABLE, NO_COUNTS));
    assertThrows(
        RuntimeException.class, () -> api.runMethod("typed", NO_WORDS, NO_COUNTS, NO_TABLE));
  }

  @Test
  public void aNullAnywhereIsAnException() {
    IValue[] inputs = {
        null,
        IValue.from((Tensor) null),
        IValue.from((String) null),
        IValue.listFrom((long[]) null),
        IValue.listFrom(new Tensor[1]),
        IValue.tupleFrom(new IValue[1]),
        IValue.dictStringKeyFrom(null),
        IValue.dictStringKeyFrom(Collections.singletonMap(null, IValue.from(1))),
        IValue.dictLongKeyFrom(Collections.singletonMap(null, IValue.from(1))),
        IValue.dictLongKeyFrom(Collections.singletonMap(1L, null)),
        IValue.from(Tensor.fromBlob(new float[1], new long[0], null)),
    };
    for (IValue input : inputs) {
      assertThrows(NullPointerException.class, () -> api.forward(input));
    }
    assertThrows(NullPointerException.class, () -> api.forward((IValue[]) null));
    assertThrows(NullPointerException.class, () -> api.runMethod(null));
  }

  @Test
  public void aValueThatHoldsItselfIsRefused() {
    IValue[] elements = new IValue[1];
    elements[0] = IValue.tupleFrom(elements);
    assertFails(IllegalArgumentException.class, "holds itself", () -> api.forward(elements[0]));
  }

  @Test
  public void aResultThatJavaLacksIsAnException() {
    assertFails(IllegalArgumentException.class, "Short", () -> api.runMethod("int16s"));
    assertFails(IllegalArgumentException.class, "keys", () -> api.runMethod("float_keys"));
    assertFails(IllegalArgumentException.class, "Device", () -> api.runMethod("device"));
    IValue rows = IValue.from(1L << 27);
    assertFails(IllegalArgumentException.class, "2 GiB", () -> api.runMethod("repeated", rows));
  }

  /** Android allows 51,200 global references, and its older releases 512 local ones. */
  @Test
  public void aLongListCrossesBothWays() {
    IValue[] pairs = new IValue[60000];
    Arrays.fill(pairs, IValue.tupleFrom(Data.vector(7), IValue.from("text")));
    IValue[] result = api.forward(IValue.listFrom(pairs)).toList();
    assertEquals(pairs.length, result.length);
    assertArrayEquals(new float[] {7}, floats(result[pairs.length - 1].toTuple()[0]), 0);
  }
}
