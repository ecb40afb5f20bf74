package org.pytorch;

import java.util.Map;

/** Takes the names of a model's extra files to the native code, and their contents back. */
final class ExtraFiles {
  /** Each holds a name, which loading replaces with that file's contents. */
  final byte[][] slots;

  private final Map<String, String> files;
  private final String[] names;

  /** The map may be null. */
  ExtraFiles(Map<String, String> files) {
    this.files = files;
    names = files == null ? new String[0] : files.keySet().toArray(new String[0]);
    slots = new byte[names.length][];
    for (int i = 0; i < names.length; i++) {
      slots[i] = Marshal.bytes(names[i]);
    }
  }

  void store() {
    for (int i = 0; i < names.length; i++) {
      files.put(names[i], Marshal.text(slots[i]));
    }
  }
}
