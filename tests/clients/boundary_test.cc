// A client of the stripped library catches its failures as standard exceptions. That is hard only
// where each has a static libc++ of its own, as on Android and in tests/e2e/test_compilers.py.

#include <cstdio>
#include <exception>
#include <string>

#include "runtime/model.h"

namespace {

template <typename Exception, typename Call>
bool Throws(const char* text, const Call& call) {
  try {
    call();
  } catch (const Exception& error) {
    if (std::string(error.what()).find(text) != std::string::npos) return true;
  } catch (...) {
  }
  std::fprintf(stderr, "No error with \"%s\" was caught\n", text);
  return false;
}

template <typename Exception>
bool CatchesAll(const char* path) {
  using ptmobile::Model;
  Model model = Model::FromFile(path);
  return Throws<Exception>("cannot open", [] { Model::FromFile("absent"); }) &&
         Throws<Exception>("not a model", [] { Model::FromMemory("no model at all", 15); }) &&
         Throws<Exception>("cannot open", [] { Model::MissingOperators("absent"); }) &&
         Throws<Exception>("from 1 to", [] { Model::SetThreadCount(0); }) &&
         Throws<Exception>("is missing", [&] { model.forward({}); }) &&
         Throws<Exception>("no method", [&] { model.Schema("absent"); }) &&
         Throws<Exception>("for inference", [&] { model.Parameters(); }) &&
         Throws<Exception>("for inference", [&] { model.SetTraining(true); });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const bool caught = CatchesAll<std::exception>(argv[1]) && CatchesAll<ptmobile::Error>(argv[1]);
  return caught && std::uncaught_exceptions() == 0 ? 0 : 1;
}
