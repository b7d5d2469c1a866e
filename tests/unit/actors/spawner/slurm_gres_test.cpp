#include <boost/test/unit_test.hpp>

#include "actors/spawner/hosts/slurm_job.hpp"

BOOST_AUTO_TEST_CASE(scontrol_gives_each_hosts_gres_of_this_job_alone) {
  const auto found = troupe::spawner::parse_slurm_gres(R"(JobId=8 ArrayJobId=7 JobName=other
     Nodes=n1 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:3)

JobId=7 ArrayJobId=7 JobName=own
   NumNodes=4 NumCPUs=8
   JOB_GRES=gpu:a100:5
     Nodes=n[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0,2),nic(CNT:3)
     Nodes=n3 CPU_IDs=0-1 Mem=0 GRES=gpu:a100:1(IDX:1)
     Nodes=n4 CPU_IDs=0-1 Mem=0 GRES=
)",
                                                       {"7"});
  const troupe::spawner::gres_by_host expected{
      {"n1", "gpu:a100:2,nic:3"}, {"n2", "gpu:a100:2,nic:3"}, {"n3", "gpu:a100:1"}, {"n4", ""}};
  BOOST_TEST((found == expected));
}
