// Links a runtime statically, and names none of its registrations.
#include "runtime/model.h"

int main(int, char** arguments) {
  return static_cast<int>(ptmobile::Model::MissingOperators(arguments[1]).size());
}
