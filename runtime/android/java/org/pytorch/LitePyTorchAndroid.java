package org.pytorch;

import android.content.res.AssetManager;

/** The name under which PyTorch's lite archives have the methods of {@link PyTorchAndroid}. */
public final class LitePyTorchAndroid {
  public static Module loadModuleFromAsset(AssetManager assets, String name, Device device) {
    return PyTorchAndroid.loadModuleFromAsset(assets, name, device);
  }

  public static Module loadModuleFromAsset(AssetManager assets, String name) {
    return PyTorchAndroid.loadModuleFromAsset(assets, name);
  }

  /** Sets the size of the thread pool that all models share. */
  public static void setNumThreads(int count) {
    PyTorchAndroid.setNumThreads(count);
  }
}
