package org.pytorch;

import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Result;
import org.junit.runner.notification.Failure;

/** Runs the named tests of PytorchTestBase, on the model in the `data` property. */
public class LiteHostTests extends PytorchTestBase {
  @Override
  protected Module loadModel(String assetName) {
    String path = System.getProperty("data");
    if (!path.endsWith("/" + assetName)) {
      throw new AssertionError("This run has no " + assetName);
    }
    return LiteModuleLoader.load(path);
  }

  public static void main(String[] methods) {
    for (String method : methods) {
      Result result = new JUnitCore().run(Request.method(LiteHostTests.class, method));
      for (Failure failure : result.getFailures()) {
        System.out.println(failure.getTrace());
      }
      String outcome = result.getRunCount() == 0 ? "ignored" : "passed";
      System.out.println(method + ": " + (result.wasSuccessful() ? outcome : "failed"));
    }
  }
}
