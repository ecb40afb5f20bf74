#include "runtime/stubs/prelude.h"
