// A job's secret, and how it gets past a launcher whose traffic others can read.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace troupe::auth {

std::string make_secret();

/// May be seen by others. It only lets a host ask for the secret, which it gets encrypted to its own key.
std::string token_of(const std::string& secret);

std::string encrypt_with_secret(std::string_view text, const std::string& secret);
/// Throws if it was altered, or is for another secret.
std::string decrypt_with_secret(std::string_view encrypted, const std::string& secret);

/// For receiving a secret. The private key never leaves the process.
class key_pair {
public:
  key_pair();

  /// In hexadecimal.
  [[nodiscard]] std::string public_key() const;
  /// Throws if it was altered, or is for another key.
  [[nodiscard]] std::string decrypt(std::string_view encrypted) const;

private:
  std::array<unsigned char, 32> public_{}, private_{};
};

/// Throws if `public_key` is none.
std::string encrypt_to_key(std::string_view text, const std::string& public_key);

}  // namespace troupe::auth
