// Host lists as people write them, and where ranks then go.
#include "actors/spawner/placement/placement.hpp"

#include <boost/test/unit_test.hpp>

#include "actors/spawner/placement/binding.hpp"
#include "os/host.hpp"

using namespace troupe;
using namespace troupe::spawner;

namespace {

placement_policy bound_to(hardware part) { return {.binding = {binding_policy::kind::parts, {part}}}; }

std::string text_of(const host_list& hosts) {
  std::string text;
  for (const auto& [name, user, slots, most, port] : hosts) {
    text.append(user).append(user.empty() ? "" : "@").append(name);
    text.append(slots ? "*" + std::to_string(*slots) : "").append(" ");
  }
  return text;
}

std::string file(std::string_view content, bare_host meaning = bare_host::slot_for_each_core) try {
  return text_of(parse_host_file(content, "hosts", meaning));
} catch (const std::invalid_argument& mistake) {
  return mistake.what();
}

/// Each host has two packages of two cores, and core n has the CPUs n and n + 4.
struct plan {
  plan(const host_list& hosts, const std::vector<int>& counts, const placement_policy& policy = {}) {
    world_request request{.policy = policy};
    for (const int count : counts) request.programs.push_back({{.count = count}, hosts});
    add_hosts(request, views);
    for (auto& view : views)
      view.processors.cores = {{{0, 4}, 0, 0}, {{1, 5}, 0, 0}, {{2, 6}, 1, 1}, {{3, 7}, 1, 1}};
    result = place(request, views);
  }

  std::vector<host_view> views;
  placement result;
};

std::string hosts_for(std::string_view hosts, const std::vector<int>& counts,
                      const placement_policy& policy = {}) {
  const plan made(parse_host_list(hosts), counts, policy);
  std::string text;
  for (const auto& placed : made.result.ranks) text += made.views[placed.host].name;
  return text;
}

std::string cpus_for(int count, const placement_policy& policy) {
  const plan made({{"a"}}, {count}, policy);
  std::string text;
  for (const auto& placed : made.result.ranks) {
    for (const auto cpu : placed.cpus) text += std::to_string(cpu);
    text += " ";
  }
  return text;
}

/// The number of cores that each rank gets by default, where NUMA nodes and caches have that many.
std::string shares_of(int ranks, std::uint32_t cores, std::uint32_t in_a_node, std::uint32_t in_a_cache) {
  host_view host;
  for (std::uint32_t cpu = 0; cpu < cores; ++cpu)
    host.processors.cores.push_back({{cpu}, 0, cpu / in_a_node, cpu / in_a_cache});
  std::vector<protocol::rank_placement> placed(ranks);
  std::vector<protocol::rank_placement*> all;
  all.reserve(ranks);
  for (auto& placed : placed) all.push_back(&placed);
  assign_cpus(all, host, {});
  std::string text;
  std::uint32_t next = 0;
  for (const auto& placed : placed) {
    BOOST_TEST(!placed.cpus.empty());
    for (const auto cpu : placed.cpus) BOOST_TEST(cpu == next++);
    text += std::to_string(placed.cpus.size()) + " ";
  }
  BOOST_TEST(next == cores);
  return text;
}

}  // namespace

BOOST_AUTO_TEST_CASE(host_files_are_read_as_people_write_them) {
  BOOST_TEST(
      file("\xef\xbb\xbf# all\r\n\r\na\tslots=4 # big\r\n  b:2\r\nme@c-1.x SLOTS = 3 max_slots=8\nc-1.y") ==
      "a*4 b*2 me@c-1.x*3 c-1.y ");
  BOOST_TEST(file("10.0.0.1:2\nfd00::1\n[fd00::2]:3\nd : 5\ne user=you max-slots=6") ==
             "10.0.0.1*2 fd00::1 fd00::2*3 d*5 you@e*6 ");
  BOOST_TEST(file("a:2\r# spare\rb:3\r") == "a*2 b*3 ");
  BOOST_TEST(file("a:2\nb:3\n^A\n") == "b*3 ");
  BOOST_TEST(file("a\nb\nA\n") == "a*1 b A*1 ");
  BOOST_TEST(file("a\nb:2", bare_host::one_slot) == "a*1 b*2 ");
}

BOOST_AUTO_TEST_CASE(a_bad_host_file_is_refused_with_its_line) {
  for (const std::string line :
       {"b slots=0", "b:x", "b slots", "b slots=", "b c", "b:2 slots=3", "b cores=2", "-oProxyCommand", "b;c",
        "@b", ":2", "b:99999999999", "b:2:3", "b slots=3 max_slots=2", "b ifhn=b-ib", "b port=0"}) {
    BOOST_TEST(file("a\n\n" + line).starts_with("hosts:3: "), line);
  }
  BOOST_TEST(file("# nothing\n") == "hosts names no host");
}

BOOST_AUTO_TEST_CASE(each_host_gets_one_spelling) {
  host_list hosts = parse_host_list("localhost,127.0.0.1,Far.x,far.X,far.y," + os::host_name());
  normalise_names(hosts);
  const std::string own = os::host_name() + "*1 ";
  BOOST_TEST(text_of(hosts) == own + own + "Far.x*1 Far.x*1 far.y*1 " + own);
}

BOOST_AUTO_TEST_CASE(slurms_lists_are_expanded) {
  BOOST_TEST(text_of(parse_slurm_hosts("n[08-10,7],gpu,r[1-2]c[1]", "2(x3),1,4(x3)")) ==
             "n08*2 n09*2 n10*2 n7*1 gpu*4 r1c1*4 r2c1*4 ");
  for (const char* list : {"n[3-1]", "n[1", "n]1[", "n[1-999999999]"})
    BOOST_CHECK_THROW(parse_slurm_hosts(list, "1"), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(ranks_follow_the_order_of_the_list) {
  BOOST_TEST(hosts_for("c:2,a,b:2", {0}) == "ccabb");
  BOOST_TEST(hosts_for("a,b,a", {3}) == "aba");
  BOOST_TEST(hosts_for("b:3,a:2", {1, 3}) == "bbba");
  BOOST_TEST(hosts_for("b:3,a,c:2", {0}, {.map_by = mapping::node}) == "bacbcb");
  BOOST_TEST(hosts_for("b:2,a:2", {1, 2}, {.map_by = mapping::node}) == "bab");
  BOOST_TEST(hosts_for("b,a:8", {0}, {.per_host = 2}) == "bbaa");
}

BOOST_AUTO_TEST_CASE(more_ranks_than_slots_go_round_again_unless_forbidden) {
  BOOST_TEST(hosts_for("a:2,b", {7}) == "aabaaba");
  BOOST_TEST(hosts_for("a:2,b", {6}, {.map_by = mapping::node}) == "abaaba");
  BOOST_CHECK_THROW(hosts_for("a", {2}, {.may_oversubscribe = false}), std::invalid_argument);
  BOOST_CHECK_THROW(hosts_for("a", {protocol::max_world_size, 1}), std::invalid_argument);
  BOOST_TEST(!plan({{"a"}}, {8}).result.oversubscribed);
  BOOST_TEST(plan({{"a"}}, {9}).result.oversubscribed);
  BOOST_TEST(plan({{"a"}, {"b"}}, {1}).result.universe_size == 8);
}

BOOST_AUTO_TEST_CASE(ranks_are_bound_by_default_only_if_each_can_have_a_core) {
  BOOST_TEST(cpus_for(0, {}) == "04 15 26 37 ");
  BOOST_TEST(cpus_for(5, {}) == "     ");
  BOOST_TEST(cpus_for(5, bound_to(hardware::core)) == "04 15 26 37 04 ");
  BOOST_TEST(cpus_for(2, {.binding = {binding_policy::kind::none}}) == "  ");
  BOOST_TEST(cpus_for(3, bound_to(hardware::hwthread)) == "0 4 1 ");
}

BOOST_AUTO_TEST_CASE(by_default_cores_are_shared_out_evenly_along_numa_nodes_and_caches) {
  BOOST_TEST(cpus_for(1, {}) == "01234567 ");
  BOOST_TEST(cpus_for(2, {}) == "0145 2367 ");
  BOOST_TEST(shares_of(3, 16, 8, 8) == "4 4 8 ");
  BOOST_TEST(shares_of(3, 24, 24, 4) == "8 8 8 ");
  BOOST_TEST(shares_of(4, 10, 5, 5) == "2 3 2 3 ");
  BOOST_TEST(shares_of(5, 64, 64, 8) == "16 12 12 12 12 ");
  for (int ranks = 1; ranks <= 48; ++ranks) shares_of(ranks, 48, 12, 3);
}

BOOST_AUTO_TEST_CASE(slurms_cpus_per_task_bounds_a_share) {
  BOOST_TEST(cpus_for(1, {.most_cores_each = 2}) == "0145 ");
  BOOST_TEST(cpus_for(2, {.most_cores_each = 1}) == "04 26 ");
  BOOST_TEST(cpus_for(4, {.most_cores_each = 2}) == "04 15 26 37 ");
}

BOOST_AUTO_TEST_CASE(a_cpu_quota_bounds_the_slots_and_the_ranks_that_may_spin) {
  std::vector<host_view> hosts = plan({{"a"}}, {1}).views;
  hosts[0].processors.quota = 2;
  const auto placed = [&](int count) { return place({.programs = {{{.count = count}, {{"a"}}}}}, hosts); };
  BOOST_TEST((placed(0).ranks.size() == 2 && !placed(0).oversubscribed && placed(3).oversubscribed));
}
