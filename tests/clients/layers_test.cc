#include <cstdio>

bool LoadersAgree(const char* path);
bool ValuesWork();
extern "C" int own_export();

int main(int, char** argv) {
#ifdef HAS_OWN_EXPORT
  if (own_export() != 42) return 1;
#endif
  const bool agree = LoadersAgree(argv[1]);
  const bool values = ValuesWork();
  std::printf("loaders agree: %d, values work: %d\n", agree, values);
  return agree && values ? 0 : 1;
}
