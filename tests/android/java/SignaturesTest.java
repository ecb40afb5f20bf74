package tests;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.Test;

/** An app that was compiled against PyTorch's lite archives finds all that it can name. */
public class SignaturesTest {
  @Test
  public void everyPublicSignatureOfPyTorchIsHere() throws Exception {
    List<String> wanted = Files.readAllLines(Paths.get(Data.path("signatures.txt")));
    wanted.removeIf(line -> line.isEmpty() || line.startsWith("#"));
    assertFalse(wanted.isEmpty());
    List<String> ours = new ArrayList<>();
    for (String line : wanted) {
      if (!line.matches(".*\\b(class|enum) .*")) {
        continue;
      }
      Class<?> type = Class.forName(line.substring(line.lastIndexOf(' ') + 1));
      ours.add(type.toGenericString());
      for (Field field : type.getFields()) {
        ours.add(field.toGenericString());
      }
      for (Executable constructor : type.getConstructors()) {
        ours.add(constructor.toGenericString());
      }
      for (Executable method : type.getMethods()) {
        ours.add(method.toGenericString());
      }
    }
    wanted.removeAll(ours);
    assertEquals(Collections.emptyList(), wanted);
  }
}
