#include "protocol/auth/secret.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include <fmt/ranges.h>
#include <stdexcept>

namespace troupe::auth {
namespace {

constexpr std::size_t secret_size = 32;

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void start_sodium() {
  if (::sodium_init() < 0) throw std::runtime_error("cannot start libsodium");
}

std::string random_bytes(std::size_t size) {
  start_sodium();
  std::string bytes(size, '\0');
  ::randombytes_buf(bytes.data(), size);
  return bytes;
}

std::string derive(const std::string& secret, std::string_view use) {
  std::string key(secret_size, '\0');
  ::crypto_generichash(bytes_of(key), key.size(), bytes_of(use), use.size(), bytes_of(secret), secret.size());
  return key;
}

[[noreturn]] void refuse_forgery() {
  throw std::runtime_error("what the job supervisor sent was altered on its way");
}

}  // namespace

std::string make_secret() { return random_bytes(secret_size); }

std::string token_of(const std::string& secret) { return derive(secret, "token"); }

std::string encrypt_with_secret(std::string_view text, const std::string& secret) {
  std::string encrypted = random_bytes(crypto_secretbox_NONCEBYTES);
  encrypted.resize(crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES + text.size());
  const std::string key = derive(secret, "encryption");
  ::crypto_secretbox_easy(bytes_of(encrypted) + crypto_secretbox_NONCEBYTES, bytes_of(text), text.size(),
                          bytes_of(encrypted), bytes_of(key));
  return encrypted;
}

std::string decrypt_with_secret(std::string_view encrypted, const std::string& secret) {
  if (encrypted.size() < crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES) refuse_forgery();
  const std::string_view box = encrypted.substr(crypto_secretbox_NONCEBYTES);
  const std::string key = derive(secret, "encryption");
  std::string text(box.size() - crypto_secretbox_MACBYTES, '\0');
  if (::crypto_secretbox_open_easy(bytes_of(text), bytes_of(box), box.size(), bytes_of(encrypted),
                                   bytes_of(key)) != 0)
    refuse_forgery();
  return text;
}

key_pair::key_pair() {
  static_assert(sizeof public_ == crypto_box_PUBLICKEYBYTES && sizeof private_ == crypto_box_SECRETKEYBYTES);
  start_sodium();
  ::crypto_box_keypair(public_.data(), private_.data());
}

std::string key_pair::public_key() const { return fmt::format("{:02x}", fmt::join(public_, "")); }

std::string key_pair::decrypt(std::string_view encrypted) const {
  if (encrypted.size() < crypto_box_SEALBYTES) refuse_forgery();
  std::string text(encrypted.size() - crypto_box_SEALBYTES, '\0');
  if (::crypto_box_seal_open(bytes_of(text), bytes_of(encrypted), encrypted.size(), public_.data(),
                             private_.data()) != 0)
    refuse_forgery();
  return text;
}

std::string encrypt_to_key(std::string_view text, const std::string& public_key) {
  start_sodium();
  std::array<unsigned char, crypto_box_PUBLICKEYBYTES> key{};
  std::string encrypted(text.size() + crypto_box_SEALBYTES, '\0');
  if (public_key.size() != 2 * key.size() ||
      ::sodium_hex2bin(key.data(), key.size(), public_key.data(), public_key.size(), nullptr, nullptr,
                       nullptr) != 0 ||
      ::crypto_box_seal(bytes_of(encrypted), bytes_of(text), text.size(), key.data()) != 0)
    throw std::runtime_error("a host has given a public key that is none");
  return encrypted;
}

}  // namespace troupe::auth
