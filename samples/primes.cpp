// Counts the primes below LIMIT on a pool of workers. Kill any of its processes, and the count stays right.
//
//   mpicxx -O2 primes.cpp -o primes && mpiexec -n 4 ./primes 10000000000
#include <troupe/actors.hpp>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <string_view>
#include <vector>

using number = std::uint64_t;
using range = std::pair<number, number>;

constexpr number largest_limit = 1'000'000'000'000, piece = 1'000'000;

// The sieve of Eratosthenes, from `first` up to but not including `end`.
number count_primes(range numbers) {
  const auto [first, end] = numbers;
  std::vector<char> is_prime(end - first, 1);
  for (number factor = 2; factor * factor < end; factor += factor == 2 ? 1 : 2) {
    const number lowest = std::max(factor, (first + factor - 1) / factor) * factor;
    for (number multiple = lowest; multiple < end; multiple += factor) is_prime[multiple - first] = 0;
  }
  return std::count(is_prime.begin(), is_prime.end(), 1);
}

int main(int argc, char** argv) {
  troupe::actor_system actors;

  const std::string_view text = argc == 2 ? argv[1] : "";
  number limit = 0;
  const auto [rest, problem] = std::from_chars(text.begin(), text.end(), limit);
  if (problem != std::errc{} || rest != text.end() || limit > largest_limit) {
    if (actors.rank() == 0)
      std::cerr << "usage: primes LIMIT, a whole number up to " << largest_limit << '\n';
    return 2;
  }

  // One rank runs this while the others work for it. If that one dies, the next takes over.
  actors.lead([&] {
    std::vector<range> ranges;
    for (number first = 2; first < limit; first += piece)
      ranges.emplace_back(first, std::min(first + piece, limit));

    troupe::pool_options options;
    options.max_attempts = 100;  // No range is poison, however unlucky it is.
    troupe::pool workers(options);
    const number count = workers.reduce<count_primes>(ranges, number{0});
    std::cout << "primes " << count << std::endl;
  });
}
