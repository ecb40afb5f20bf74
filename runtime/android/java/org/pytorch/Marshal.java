package org.pytorch;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The steps of a conversion that the native code leaves to Java. Text crosses as bytes, because
 * JNI's own UTF-8 is a modified one that spells NUL and emoji differently.
 */
final class Marshal {
  private Marshal() {}

  static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  /** A dict's keys and values, alternating. */
  static IValue[] items(IValue dict) {
    List<IValue> items = new ArrayList<>();
    if (dict.isDictStringKey()) {
      for (Map.Entry<String, IValue> entry : dict.toDictStringKey().entrySet()) {
        items.add(IValue.from(entry.getKey()));
        items.add(entry.getValue());
      }
    } else {
      for (Map.Entry<Long, IValue> entry : dict.toDictLongKey().entrySet()) {
        items.add(IValue.from(entry.getKey().longValue()));
        items.add(entry.getValue());
      }
    }
    return items.toArray(new IValue[0]);
  }

  /** IValue.listFrom refuses elements of different kinds, which a List[Optional[T]] can have. */
  static IValue list(IValue[] elements) {
    IValue[] array = new IValue[elements.length];
    Arrays.fill(array, IValue.optionalNull());
    IValue list = IValue.listFrom(array);
    System.arraycopy(elements, 0, list.toList(), 0, elements.length);
    return list;
  }

  static IValue stringKeyDict(IValue[] items) {
    Map<String, IValue> map = new LinkedHashMap<>();
    for (int i = 0; i < items.length; i += 2) {
      map.put(items[i].toStr(), items[i + 1]);
    }
    return IValue.dictStringKeyFrom(map);
  }

  static IValue longKeyDict(IValue[] items) {
    Map<Long, IValue> map = new LinkedHashMap<>();
    for (int i = 0; i < items.length; i += 2) {
      map.put(items[i].toLong(), items[i + 1]);
    }
    return IValue.dictLongKeyFrom(map);
  }
}
