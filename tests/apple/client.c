// Calls the C API as an app does, through the framework's name.
#include <Models/ptmobile.h>
#include <stdio.h>

int main(void) {
  printf("%d %s\n", (int)ptmobile_api_version(), ptmobile_last_error());
  return 0;
}
