#include "transport/ucx/rdma_copier.hpp"

namespace troupe::ucx {
namespace {

/// Bounds how long an abort waits for the hardware.
constexpr std::size_t longest_get = 8 << 20;

}  // namespace

registration::registration(worker& local_worker, std::span<const std::byte> memory)
    : context_(local_worker.context()) {
  const ucp_mem_map_params_t params{
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
      .address = const_cast<std::byte*>(memory.data()),
      .length = memory.size()};
  if (ucp().mem_map(context_, &params, &handle_) != UCS_OK) handle_ = nullptr;
  void* packed = nullptr;
  std::size_t size = 0;
  if (handle_ == nullptr || ucp().rkey_pack(context_, handle_, &packed, &size) != UCS_OK) return;
  key_.assign(static_cast<const char*>(packed), size);
  ucp().rkey_buffer_release(packed);
}

registration::~registration() {
  if (handle_ != nullptr) ucp().mem_unmap(context_, handle_);
}

rdma_copier::rdma_copier(worker& local_worker, endpoint& to_peer, std::function<void()> on_new_note)
    : worker_(local_worker), endpoint_(to_peer), on_new_note_(std::move(on_new_note)) {}

rdma_copier::~rdma_copier() {
  on_new_note_ = [] {};
  if (gets_in_flight_ > 0) endpoint_.close_now();
  while (gets_in_flight_ > 0) worker_.progress();
}

void rdma_copier::tell(note message) {
  notes_.push_back(std::move(message));
  on_new_note_();
}

// -- The sender ---------------------------------------------------------------------------------------------

std::optional<exposed_buffer> rdma_copier::expose(std::span<const std::byte> source) {
  if (!generations_registration_) {
    const std::string& key =
        generations_registration_.emplace(worker_, std::as_bytes(std::span(generations_))).key();
    if (!key.empty())
      tell({note::kind::generations_key, 0, reinterpret_cast<std::uint64_t>(generations_.data()), key});
  }
  std::uint32_t slot = 0;
  while (exposed_.contains(slot)) ++slot;
  if (slot == slot_count || generations_registration_->key().empty()) return std::nullopt;

  const std::string& key = exposed_.try_emplace(slot, worker_, source).first->second.key();
  if (key.empty()) {
    exposed_.erase(slot);
    return std::nullopt;
  }
  tell({note::kind::buffer_key, slot, generations_[slot], key});
  return exposed_buffer{reinterpret_cast<std::uint64_t>(source.data()), slot, generations_[slot]};
}

void rdma_copier::reclaim(const exposed_buffer& exposed, bool is_released) {
  ++generations_[exposed.slot];
  if (is_released) {
    exposed_.erase(exposed.slot);
  } else {
    tell({note::kind::withdrawn, exposed.slot});
  }
}

void rdma_copier::on_note(const note& arrived) {
  switch (arrived.what) {
    case note::kind::generations_key:
      peers_generations_ = arrived.value;
      peers_generations_key_ = endpoint_.unpack(arrived.key);
      break;
    case note::kind::buffer_key:
      sources_.insert_or_assign(arrived.slot,
                                source{this, arrived.slot, arrived.value, endpoint_.unpack(arrived.key)});
      break;
    case note::kind::withdrawn: {
      source& from = sources_.try_emplace(arrived.slot, source{this, arrived.slot}).first->second;
      from.is_withdrawn = true;
      release_if_withdrawn(from);
      break;
    }
    case note::kind::released: exposed_.erase(arrived.slot); break;
  }
}

// -- The receiver -------------------------------------------------------------------------------------------

readability rdma_copier::probe(const exposed_buffer& exposed, std::size_t /*size*/) {
  const auto found = sources_.find(exposed.slot);
  const bool has_keys = found != sources_.end() && found->second.key && peers_generations_key_;
  return has_keys && found->second.is_of(exposed) ? readability::direct : readability::denied;
}

pull_result rdma_copier::pull(const exposed_buffer& exposed, std::span<std::byte> destination,
                              bool /*is_shared*/) {
  const auto found = sources_.find(exposed.slot);
  if (found == sources_.end() || !found->second.is_of(exposed)) return {pull_state::withdrawn};
  source& from = found->second;
  if (from.is_in_flight) return {pull_state::waiting};
  // That has broken the endpoint, and the supervisors decide what it means.
  if (from.has_failed) return {pull_state::waiting};

  if (from.requested < destination.size()) {
    const auto piece =
        destination.subspan(from.requested, std::min(destination.size() - from.requested, longest_get));
    get(from, piece, exposed.address + std::exchange(from.requested, from.requested + piece.size()),
        from.key);
    return {pull_state::copying};
  }
  if (!std::exchange(from.has_asked_generation, true)) {
    get(from, std::as_writable_bytes(std::span(&from.generation_read, 1)),
        peers_generations_ + exposed.slot * sizeof generations_[0], peers_generations_key_);
    return {pull_state::copying};
  }
  if (from.generation_read != exposed.generation) return {pull_state::withdrawn};
  sources_.erase(found);
  return {pull_state::complete};
}

bool rdma_copier::stop(const exposed_buffer& exposed) {
  const auto found = sources_.find(exposed.slot);
  return found == sources_.end() || !found->second.is_of(exposed) || !found->second.is_in_flight;
}

void rdma_copier::get(source& from, std::span<std::byte> into, std::uint64_t address,
                      const endpoint::remote_key& key) {
  const ucs_status_t status = endpoint_.get(into, address, key, on_got, &from);
  from.is_in_flight = status == UCS_INPROGRESS;
  from.has_failed = !from.is_in_flight && status != UCS_OK;
  if (from.is_in_flight) ++gets_in_flight_;
}

void rdma_copier::on_got(void* request, ucs_status_t status, void* from) {
  ucp().request_free(request);
  source& done = *static_cast<source*>(from);
  done.is_in_flight = false;
  done.has_failed = status != UCS_OK;
  if (done.has_failed) done.owner->endpoint_.fail(status);
  --done.owner->gets_in_flight_;
  done.owner->release_if_withdrawn(done);
}

void rdma_copier::release_if_withdrawn(source& from) {
  if (!from.is_withdrawn || from.is_in_flight) return;
  const std::uint32_t slot = from.slot;
  sources_.erase(slot);
  tell({note::kind::released, slot});
}

}  // namespace troupe::ucx
