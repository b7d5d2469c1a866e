#include "os/crypto/record_cipher.hpp"

#include <openssl/evp.h>

#include <array>

#include "os/crypto/openssl.hpp"

namespace troupe::os {
namespace {

constexpr const char* cipher_failure = "cannot use the cipher";

const EVP_CIPHER* chacha20_poly1305() {
  static const EVP_CIPHER* const cipher =
      OPENSSL(EVP_CIPHER_fetch)(openssl_context(), "ChaCha20-Poly1305", nullptr);
  check_openssl(cipher != nullptr, cipher_failure);
  return cipher;
}

}  // namespace

record_cipher::direction::direction(const std::string& key, bool is_sending)
    : state(OPENSSL(EVP_CIPHER_CTX_new)(), OPENSSL(EVP_CIPHER_CTX_free)) {
  check_openssl(state && key.size() == traffic_keys::key_size &&
                    OPENSSL(EVP_CipherInit_ex2)(state.get(), chacha20_poly1305(),
                                                reinterpret_cast<const unsigned char*>(key.data()), nullptr,
                                                is_sending ? 1 : 0, nullptr) == 1,
                cipher_failure);
}

void record_cipher::direction::start_record(const std::byte* record) {
  std::array<unsigned char, 12> nonce{};
  std::memcpy(nonce.data(), &records, sizeof records);
  ++records;
  constexpr int same_direction = -1;
  check_openssl(
      OPENSSL(EVP_CipherInit_ex2)(state.get(), nullptr, nullptr, nonce.data(), same_direction, nullptr) == 1,
      cipher_failure);
  // Without a destination, it is only authenticated.
  transform({record, sizeof(header)}, nullptr);
}

void record_cipher::direction::transform(std::span<const std::byte> from, std::byte* to) const {
  int written = 0;
  check_openssl(
      from.empty() || OPENSSL(EVP_CipherUpdate)(state.get(), reinterpret_cast<unsigned char*>(to), &written,
                                                reinterpret_cast<const unsigned char*>(from.data()),
                                                static_cast<int>(from.size())) == 1,
      cipher_failure);
}

record_cipher::record_cipher(const traffic_keys& keys)
    : sending_(keys.sending, true), receiving_(keys.receiving, false) {}

std::span<std::byte> record_cipher::encrypt(std::initializer_list<std::span<const std::byte>> parts,
                                            std::byte* record) {
  header size = 0;
  for (const auto& part : parts) size += part.size();
  std::memcpy(record, &size, sizeof size);
  sending_.start_record(record);
  std::byte* end = record + sizeof size;
  for (const auto& part : parts) {
    sending_.transform(part, end);
    end += part.size();
  }
  int none = 0;
  check_openssl(
      OPENSSL(EVP_CipherFinal_ex)(sending_.state.get(), reinterpret_cast<unsigned char*>(end), &none) == 1 &&
          OPENSSL(EVP_CIPHER_CTX_ctrl)(sending_.state.get(), EVP_CTRL_AEAD_GET_TAG, tag_size, end) == 1,
      cipher_failure);
  return {record, end + tag_size};
}

std::optional<std::span<std::byte>> record_cipher::decrypt(std::span<std::byte> record) {
  has_failed_ |= record.size() < overhead || size_of_record(record.data()) != record.size();
  if (has_failed_) return std::nullopt;
  const auto text = record.subspan(sizeof(header), record.size() - overhead);
  std::byte* const tag = record.last(tag_size).data();
  receiving_.start_record(record.data());
  receiving_.transform(text, text.data());
  int none = 0;
  has_failed_ =
      OPENSSL(EVP_CIPHER_CTX_ctrl)(receiving_.state.get(), EVP_CTRL_AEAD_SET_TAG, tag_size, tag) != 1 ||
      OPENSSL(EVP_CipherFinal_ex)(receiving_.state.get(), reinterpret_cast<unsigned char*>(tag), &none) != 1;
  return has_failed_ ? std::nullopt : std::optional(text);
}

}  // namespace troupe::os
