// MPI_Dims_create: a branch-and-bound search among the divisors, of which an int has at most 1,600.
#include "model/error.hpp"
#include "model/topology.hpp"

#include <algorithm>
#include <climits>

namespace troupe {
namespace {

bool power_exceeds(std::int64_t base, std::size_t exponent, std::int64_t limit) {
  std::int64_t power = 1;
  for (; exponent > 0 && power <= limit; --exponent) power *= base;
  return power > limit;
}

class factor_search {
public:
  factor_search(int product, std::size_t count) : count_(count) {
    for (int low = 1; low <= product / low; ++low) {
      if (product % low != 0) continue;
      divisors_.push_back(low);
      if (low != product / low) divisors_.push_back(product / low);
    }
    std::ranges::sort(divisors_);
    for (const int divisor : divisors_)
      if (divisor > 1 && std::ranges::none_of(primes_, [divisor](int prime) { return divisor % prime == 0; }))
        primes_.push_back(divisor);
    extend(product);
  }

  /// Largest first, and without the ones that make up the count.
  [[nodiscard]] const std::vector<int>& best() const { return best_; }

private:
  /// Tries small factors first, which finds close sets early.
  void extend(int rest) {
    const std::size_t places = count_ - chosen_.size();
    if (rest == 1) return consider(places == 0 ? chosen_.back() : 1);
    const int least = largest_prime_in(rest);
    for (const int factor : divisors_) {
      if (factor > (chosen_.empty() ? rest : chosen_.back())) return;
      if (factor < least || rest % factor != 0 || !power_exceeds(factor, places, rest - 1)) continue;
      chosen_.push_back(factor);
      if (may_improve(rest / factor, places - 1)) extend(rest / factor);
      chosen_.pop_back();
    }
  }

  [[nodiscard]] bool may_improve(int rest, std::size_t places) const {
    const std::int64_t smallest_allowed = std::int64_t{chosen_.front()} - best_spread_;
    return smallest_allowed <= 1 ||
           (places <= prime_factors_in(rest) && !power_exceeds(smallest_allowed, places, rest));
  }

  void consider(int smallest) {
    if (chosen_.empty()) return;
    const int spread = chosen_.front() - smallest;
    if (spread > best_spread_ || (spread == best_spread_ && !wins_tie())) return;
    best_spread_ = spread;
    best_ = chosen_;
  }

  /// Of equally close sets, the one whose smallest factors are the largest is the least flat.
  [[nodiscard]] bool wins_tie() const {
    if (chosen_.size() != best_.size()) return chosen_.size() > best_.size();
    return std::lexicographical_compare(best_.rbegin(), best_.rend(), chosen_.rbegin(), chosen_.rend());
  }

  [[nodiscard]] int largest_prime_in(int number) const {
    return *std::find_if(primes_.rbegin(), primes_.rend(),
                         [number](int prime) { return number % prime == 0; });
  }

  [[nodiscard]] std::size_t prime_factors_in(int number) const {
    std::size_t count = 0;
    for (const int prime : primes_)
      for (; number % prime == 0; number /= prime) ++count;
    return count;
  }

  std::size_t count_;
  std::vector<int> divisors_, primes_, chosen_, best_;
  int best_spread_ = INT_MAX;
};

}  // namespace

void choose_dimensions(int nodes, std::span<int> sizes) {
  if (nodes < 1) fail(error_class::arg, "a grid cannot have {} nodes", nodes);
  int rest = nodes;
  for (const int size : sizes) {
    if (size < 0) fail(error_class::dims, "a dimension of {} is negative", size);
    if (size > 0 && rest % size != 0)
      fail(error_class::dims, "the given dimensions do not divide {} nodes", nodes);
    rest /= std::max(size, 1);
  }
  const auto open = static_cast<std::size_t>(std::ranges::count(sizes, 0));
  if (open == 0 && rest != 1)
    fail(error_class::dims, "the given dimensions hold {} nodes, not {}", nodes / rest, nodes);
  if (open == 0) return;
  const factor_search search(rest, open);
  auto factor = search.best().begin();
  for (int& size : sizes)
    if (size == 0) size = factor == search.best().end() ? 1 : *factor++;
}

}  // namespace troupe
