#include "transport/ucx/endpoint.hpp"

namespace troupe::ucx {
namespace {

constexpr std::uint32_t with_callback = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;

}  // namespace

endpoint::endpoint(worker& local_worker, std::span<const std::byte> address, std::function<void()> on_change)
    : blocks_(local_worker.blocks()),
      sends_in_one_step_(local_worker.sends_in_one_step()),
      on_change_(std::move(on_change)) {
  const ucp_ep_params_t params{.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                             UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                             UCP_EP_PARAM_FIELD_ERR_HANDLER,
                               .address = reinterpret_cast<const ucp_address_t*>(address.data()),
                               .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                               .err_handler = {on_error, this}};
  status_ = api_.ep_create(local_worker.handle(), &params, &handle_);
  if (has_failed()) handle_ = nullptr;
}

bool endpoint::send(const am_header& head, const payload& bytes) {
  if (has_failed() || sending_ == pending_sends_.size()) return false;
  // A send in one step keeps no reference to its bytes, so they need no copy.
  if (sends_in_one_step_ && bytes.data.is_dense())
    return post_send(&head, {bytes.data.data() + bytes.offset, bytes.size}, nullptr) == send_result::sent;
  pending_send& copy =
      *std::ranges::find_if(pending_sends_, [](const pending_send& each) { return !each.bytes; });
  copy = {this, blocks_.take()};
  std::byte* const packed = copy.bytes.get() + sizeof head;
  std::memcpy(copy.bytes.get(), &head, sizeof head);
  bytes.pack(packed);
  const send_result outcome = post_send(copy.bytes.get(), {packed, bytes.size}, &copy);
  if (outcome == send_result::under_way) {
    ++sending_;
  } else {
    blocks_.give_back(std::move(copy.bytes));
  }
  return outcome != send_result::refused;
}

endpoint::send_result endpoint::post_send(const void* head, std::span<const std::byte> bytes,
                                          pending_send* copy) {
  const ucp_request_param_t params{.op_attr_mask = with_callback | UCP_OP_ATTR_FIELD_FLAGS |
                                                   UCP_OP_ATTR_FIELD_MEMORY_TYPE |
                                                   (sends_in_one_step_ ? UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL : 0),
                                   .flags = UCP_AM_SEND_FLAG_EAGER,
                                   .cb = {.send = on_sent},
                                   .user_data = copy,
                                   .memory_type = UCS_MEMORY_TYPE_HOST};
  has_sent_since_flush_ = true;
  ucs_status_ptr_t result =
      api_.am_send_nbx(handle_, message_id, head, sizeof(am_header), bytes.data(), bytes.size(), &params);
  if (UCS_PTR_STATUS(result) == UCS_ERR_NO_RESOURCE) return send_result::refused;
  if (is_under_way(result)) return send_result::under_way;
  return has_failed() ? send_result::refused : send_result::sent;
}

endpoint::remote_key endpoint::unpack(const std::string& key) {
  ucp_rkey_h unpacked = nullptr;
  return remote_key(!has_failed() && api_.ep_rkey_unpack(handle_, key.data(), &unpacked) == UCS_OK ? unpacked
                                                                                                   : nullptr);
}

ucs_status_t endpoint::get(std::span<std::byte> into, std::uint64_t address, const remote_key& key,
                           ucp_send_nbx_callback_t on_done, void* argument) {
  if (has_failed()) return status_;
  const ucp_request_param_t params{
      .op_attr_mask = with_callback, .cb = {.send = on_done}, .user_data = argument};
  return is_under_way(api_.get_nbx(handle_, into.data(), into.size(), address, key.get(), &params))
             ? UCS_INPROGRESS
             : status_;
}

bool endpoint::is_flushed() {
  if (!has_failed() && control_operations_ == 0 && std::exchange(has_sent_since_flush_, false)) {
    const ucp_request_param_t params = control_params();
    if (is_under_way(api_.ep_flush_nbx(handle_, &params))) ++control_operations_;
  }
  return !has_failed() && control_operations_ == 0;
}

bool endpoint::try_to_close() {
  if (has_failed() && handle_ != nullptr) {
    ucp_request_param_t params = control_params();
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    params.flags = UCP_EP_CLOSE_FLAG_FORCE;
    if (is_under_way(api_.ep_close_nbx(std::exchange(handle_, nullptr), &params))) ++control_operations_;
  }
  return handle_ == nullptr && sending_ == 0 && control_operations_ == 0;
}

ucp_request_param_t endpoint::control_params() {
  return {.op_attr_mask = with_callback, .cb = {.send = on_control_done}, .user_data = this};
}

bool endpoint::is_under_way(ucs_status_ptr_t request) {
  if (UCS_PTR_IS_ERR(request)) on_error(this, handle_, UCS_PTR_STATUS(request));
  return UCS_PTR_IS_PTR(request);
}

void endpoint::complete(void* request, ucs_status_t status) {
  api_.request_free(request);
  if (!has_failed()) status_ = status;
  on_change_();
}

void endpoint::on_sent(void* request, ucs_status_t status, void* sent) {
  auto& [owner, bytes] = *static_cast<pending_send*>(sent);
  owner->blocks_.give_back(std::move(bytes));
  --owner->sending_;
  owner->complete(request, status);
}

void endpoint::on_control_done(void* request, ucs_status_t status, void* self) {
  auto& owner = *static_cast<endpoint*>(self);
  --owner.control_operations_;
  owner.complete(request, status);
}

void endpoint::on_error(void* self, ucp_ep_h /*handle*/, ucs_status_t status) {
  auto& owner = *static_cast<endpoint*>(self);
  if (!owner.has_failed()) owner.status_ = status;
  owner.on_change_();
}

}  // namespace troupe::ucx
