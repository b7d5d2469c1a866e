// OpenSSL, loaded on first use. Loading it takes a third as long as a whole job on one host, which has no
// need of it.
#pragma once

#include <openssl/types.h>

#include <memory>

namespace troupe::os {

/// Throws if OpenSSL is not installed.
void* openssl_symbol(const char* name);

/// Apart from the default one, so that neither the program's configuration nor the system's applies.
OSSL_LIB_CTX* openssl_context();

/// Throws with OpenSSL's reason, unless `is_ok`.
void check_openssl(bool is_ok, const char* what);

template <class Object>
using openssl_ptr = std::unique_ptr<Object, void (*)(Object*)>;

}  // namespace troupe::os

#define OPENSSL(function)                                                \
  [] {                                                                   \
    static void* const symbol = ::troupe::os::openssl_symbol(#function); \
    return reinterpret_cast<decltype(&::function)>(symbol);              \
  }()
