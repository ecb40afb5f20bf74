#include "runtime/c/status.h"

#include <c10/util/Exception.h>

#include <new>

namespace ptmobile::c {
namespace {

constexpr char kOutOfMemory[] = "out of memory";

thread_local std::string storage;
thread_local const char* last_error = "";

ptmobile_status Record(ptmobile_status status, const char* message) noexcept {
  try {
    last_error = storage.assign(message).c_str();
  } catch (const std::bad_alloc&) {
    last_error = kOutOfMemory;
  }
  return status;
}

}  // namespace

void Refuse(const std::string& message) { throw Failure(PTMOBILE_INVALID_ARGUMENT, message); }

void RefuseNull(const char* name) { Refuse(std::string(name) + " is null"); }

ptmobile_status Report() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return Record(failure.status, failure.what());
  } catch (const std::bad_alloc&) {
    return Record(PTMOBILE_OUT_OF_MEMORY, kOutOfMemory);
  } catch (const c10::Error& error) {
    return Record(PTMOBILE_FAILED, error.what_without_backtrace());
  } catch (const std::exception& error) {
    return Record(PTMOBILE_FAILED, error.what());
  } catch (...) {
    return Record(PTMOBILE_FAILED, "an operator threw something that is not a std::exception");
  }
}

}  // namespace ptmobile::c

const char* ptmobile_last_error() { return ptmobile::c::last_error; }
