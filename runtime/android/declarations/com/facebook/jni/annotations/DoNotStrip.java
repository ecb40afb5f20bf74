package com.facebook.jni.annotations;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** Leaves no trace in a class file, so PyTorch's uses need no patch. proguard.txt does its job. */
@Retention(RetentionPolicy.SOURCE)
public @interface DoNotStrip {}
