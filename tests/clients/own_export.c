int own_export(void) { return 42; }
