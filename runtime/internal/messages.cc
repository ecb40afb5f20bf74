#include "runtime/stubs/messages.h"

#include <sstream>

namespace ptmobile::internal::message {

std::string JoinAt(const c10::SourceLocation& place, const char* kinds, va_list arguments) {
  std::ostringstream out;
  for (; *kinds != 0; ++kinds) {
    switch (static_cast<Kind>(*kinds)) {
      case kText:
        out << va_arg(arguments, const char*);
        break;
      case kString:
        out << *va_arg(arguments, const std::string*);
        break;
      case kInteger:
        out << va_arg(arguments, long long);
        break;
      case kUnsigned:
        out << va_arg(arguments, unsigned long long);
        break;
      case kPrintable: {
        const Printable value = va_arg(arguments, Printable);
        value.print(out, value.address);
        break;
      }
      case kCheck:
        out << "Expected " << va_arg(arguments, const char*) << " to be true, but got false.";
        break;
      case kAssertion:
        out << va_arg(arguments, const char*) << " INTERNAL ASSERT FAILED at \"" << place.file
            << "\":" << place.line << ", please report a bug to PyTorch. ";
        break;
    }
  }
  return out.str();
}

std::string Join(const char* kinds, ...) {
  va_list arguments;
  va_start(arguments, kinds);
  std::string text = JoinAt({}, kinds, arguments);
  va_end(arguments);
  return text;
}

}  // namespace ptmobile::internal::message
