// The JIT's files include this, and it specialises a trait of the standard library.
#include <c10/util/strong_type.h>
