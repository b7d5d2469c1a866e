#include "os/crypto/openssl.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/err.h>

#include <stdexcept>

namespace troupe::os {

void* openssl_symbol(const char* name) {
  static void* const library = ::dlopen("libssl.so.3", RTLD_NOW | RTLD_LOCAL);
  void* const symbol = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (symbol == nullptr)
    throw std::runtime_error(
        fmt::format("cannot load {} from libssl.so.3: a job on several hosts needs OpenSSL 3", name));
  return symbol;
}

OSSL_LIB_CTX* openssl_context() {
  static OSSL_LIB_CTX* const context = [] {
    // Other threads, and a program's own exit handlers, may still send.
    check_openssl(OPENSSL(OPENSSL_init_crypto)(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1, "cannot start OpenSSL");
    OSSL_LIB_CTX* const made = OPENSSL(OSSL_LIB_CTX_new)();
    check_openssl(made != nullptr, "cannot start OpenSSL");
    return made;
  }();
  return context;
}

void check_openssl(bool is_ok, const char* what) {
  if (is_ok) [[likely]]
    return;
  const char* const reason = OPENSSL(ERR_reason_error_string)(OPENSSL(ERR_get_error)());
  throw std::runtime_error(
      fmt::format("{}: {}", what, reason != nullptr ? reason : "OpenSSL gives no reason"));
}

}  // namespace troupe::os
