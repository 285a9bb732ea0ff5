#include "placement/launcher.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/text.hpp"
#include "expect_error.hpp"
#include "placement/device_mask.hpp"
#include "placement/rule.hpp"
#include "placement/siblings.hpp"
#include "placement/slurm.hpp"
#include "property.hpp"
#include "scratch_folder.hpp"
#include "stoker/error.hpp"

namespace stoker::placement {
namespace {

/// From `A=1 B=2`. A later value replaces an earlier one, as a launcher's does an inherited one.
Environment variables(std::string_view text) {
  Environment environment;
  for (const std::string_view entry : split(text, ' ')) {
    if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
      environment[std::string(entry.substr(0, equals))] = entry.substr(equals + 1);
  }
  return environment;
}

std::string slurm_task(std::size_t task, std::size_t tasks) {
  return fmt::format(
      "SLURM_PROCID={0} SLURM_LOCALID={0} SLURM_NODEID=0 SLURM_STEP_NUM_TASKS={1} "
      "SLURM_STEP_TASKS_PER_NODE={1} ",
      task, tasks);
}

std::string torchrun_rank(std::size_t rank, std::size_t size) {
  return fmt::format(
      "RANK={0} LOCAL_RANK={0} WORLD_SIZE={1} LOCAL_WORLD_SIZE={1} GROUP_RANK=0 "
      "TORCHELASTIC_RUN_ID=none ",
      rank, size);
}

/// A made-up /proc.
class Processes {
 public:
  struct Details {
    const char* cpus = "0-7";
    const char* program = "/bin/program";
    const char* title = "";
    int group = 0;
    int terminal = 0;
  };

  void add(const std::string& id, int parent, std::string text, const Details& details) const {
    std::ranges::replace(text, ' ', '\0');
    folder_.write(id + "/environ", text);
    folder_.write(id + "/status",
                  fmt::format("PPid:\t{}\nCpus_allowed_list:\t{}\n", parent, details.cpus));
    folder_.write(id + "/stat", fmt::format("1 (a) b) S {} {} 1 {} -1\n", parent, details.group,
                                            details.terminal));
    folder_.write(id + "/cmdline", details.title);
    std::filesystem::remove(folder_.path / id / "exe");
    std::filesystem::create_symlink(details.program, folder_.path / id / "exe");
  }

  [[nodiscard]] std::filesystem::path self() const { return folder_.path / "self"; }

 private:
  ScratchFolder folder_;
};

/// As in `Slurm 7/9 1/3`: the launcher, the rank in the job, and the rank on its machine. A `+`
/// marks a size that is only the least possible.
std::string job_of(std::string_view text, const std::filesystem::path& process = "/absent/self") {
  const auto [rank, size_is_known] = job_in(variables(text), process);
  return fmt::format("{} {}/{}{} {}/{}", rank.launcher, rank.rank, rank.size,
                     size_is_known ? "" : "+", rank.local_rank, rank.local_size);
}

constexpr const char* kNoJob = " 0/1 0/1";
constexpr const char* kAloneInSlurm = "Slurm 0/1 0/1";

const std::string kSlurmTask =
    "SLURM_PROCID=7 SLURM_STEP_NUM_TASKS=9 SLURM_LOCALID=1 SLURM_NODEID=3 "
    "SLURM_STEP_TASKS_PER_NODE=2(x3),3 ";
const std::string kBatchScript = "SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NTASKS=8 ";
const std::string kOpenMpiRank =
    "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_RANK=2 "
    "OMPI_COMM_WORLD_LOCAL_SIZE=4 ";
const std::string kPalsRank = "PALS_RANKID=5 PALS_LOCAL_RANKID=1 PALS_LOCAL_SIZE=4 ";

TEST(Launcher, EachOnesVariablesAreReadInsideSlurmToo) {
  EXPECT_EQ(job_of(kSlurmTask), "Slurm 7/9 1/3");
  EXPECT_EQ(job_of(kBatchScript), kAloneInSlurm);
  const std::vector<std::pair<std::string, std::string>> jobs{
      {"RANK=5 WORLD_SIZE=8 LOCAL_RANK=2 LOCAL_WORLD_SIZE=4", "torchrun 5/8 2/4"},
      {"RANK=5 WORLD_SIZE=8 LOCAL_RANK=2 LOCAL_SIZE=4", "torchrun 5/8 2/4"},
      {torchrun_rank(0, 1), "torchrun 0/1 0/1"},
      {kOpenMpiRank, "Open MPI 5/8 2/4"},
      {"PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=2 MPI_LOCALNRANKS=4", "MPICH or Intel MPI 5/8 2/4"},
      {"PMI_ID=4 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=4", "MPICH or Intel MPI 4/8+ 0/4"},
      {kPalsRank, "Cray PALS 5/8+ 1/4"},
      {kPalsRank + "PMI_RANK=5 PMI_SIZE=12", "Cray PALS 5/12 1/4"},
      {"PALS_RANKID=5 PMI_RANK=5 PMI_SIZE=12 PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=4",
       "Cray PALS 5/12 1/4"},
      {"PALS_RANKID=0 PALS_LOCAL_RANKID=0 PALS_LOCAL_SIZE=1", "Cray PALS 0/1+ 0/1"}};
  for (const auto& [own, job] : jobs) {
    for (const std::string& outer : {std::string(), kSlurmTask, kBatchScript})
      EXPECT_EQ(job_of(outer + own), job) << outer << own;
  }
}

TEST(Launcher, OneThatTellsOnlyTheRankStartsOneOnEachMachine) {
  EXPECT_EQ(job_of("RANK=2 WORLD_SIZE=3"), "torchrun 2/3 0/1");
  EXPECT_EQ(job_of(kBatchScript + "RANK=2 WORLD_SIZE=3"), "torchrun 2/3 0/1");
  EXPECT_EQ(job_of("PMI_RANK=2 PMI_SIZE=3"), "MPICH or Intel MPI 2/3 0/1");
}

TEST(Launcher, AVariableOnItsOwnMakesNoJob) {
  for (const char* lone : {"LOCAL_RANK=1", "LOCAL_RANK=-1", "RANK=captain", "WORLD_SIZE=8",
                           "RANK= WORLD_SIZE=", "LOCAL_SIZE=4", "MPI_LOCALRANKID=1", "PMI_RANK=1",
                           "OMPI_COMM_WORLD_LOCAL_RANK=1", "PALS_RANKID=1", "SLURM_LOCALID=1"}) {
    EXPECT_EQ(job_of(lone), kNoJob) << lone;
    EXPECT_EQ(job_of(lone + (' ' + kOpenMpiRank)), "Open MPI 5/8 2/4") << lone;
    EXPECT_EQ(job_of(lone + (' ' + kSlurmTask)), "Slurm 7/9 1/3") << lone;
  }
}

TEST(Launcher, CopiesAndLeftoversYieldToTheRealOne) {
  for (const char* other : {"RANK=5 WORLD_SIZE=8 LOCAL_RANK=2", "RANK=0 WORLD_SIZE=1 LOCAL_RANK=0",
                            "RANK=0 WORLD_SIZE=2", "LOCAL_RANK=0 LOCAL_WORLD_SIZE=12"}) {
    EXPECT_EQ(job_of(kOpenMpiRank + other), "Open MPI 5/8 2/4") << other;
    EXPECT_EQ(job_of(kPalsRank + other), "Cray PALS 5/8+ 1/4") << other;
  }
  // These are what srun's pmi2 and cray_shasta plug-ins add.
  EXPECT_EQ(job_of(kSlurmTask + "PMI_RANK=7 PMI_SIZE=9"), "Slurm 7/9 1/3");
  EXPECT_EQ(job_of(kSlurmTask + "PMI_RANK=7 PMI_SIZE=9 PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=3 "
                                "PALS_RANKID=7 PALS_LOCAL_RANKID=1"),
            "Slurm 7/9 1/3");
  EXPECT_EQ(job_of(slurm_task(1, 2) + torchrun_rank(1, 2)), "torchrun 1/2 1/2");
}

TEST(Launcher, TorchrunsVirtualLocalRankIsSeenThrough) {
  const std::string second_machine = torchrun_rank(6, 8) + "LOCAL_WORLD_SIZE=4 GROUP_RANK=1 ";
  EXPECT_EQ(job_of(second_machine + "LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=2"), "torchrun 6/8 2/4");
}

TEST(Launcher, ABadNumberIsNamed) {
  EXPECT_TRUE(throws<InvalidArgument>([] { return job_of("RANK=0 WORLD_SIZE=2 LOCAL_RANK=-1"); },
                                      {"LOCAL_RANK is '-1'"}));
}

RC_GTEST_PROP(Launcher, AnyMixOfVariablesGivesAPossibleRank, ()) {
  const std::string all = kSlurmTask + kOpenMpiRank + kPalsRank + torchrun_rank(0, 1) +
                          "PMI_RANK=0 PMI_SIZE=0 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=0";
  Environment environment;
  for (const auto& variable : variables(all)) {
    if (*rc::gen::arbitrary<bool>())
      environment[variable.first] = std::to_string(*rc::gen::inRange(0, 6));
  }
  const Rank rank = job_in(environment, "/absent/self").rank;
  RC_ASSERT(rank.local_rank <= rank.rank && rank.rank < rank.size);
  RC_ASSERT(rank.local_rank < rank.local_size && rank.local_size <= rank.size);
}

TEST(Slurm, OnlyWhatIsTypedIntoAStepsShellRunsAlone) {
  const std::string pty = "SLURM_PTY_PORT=40000 SLURM_TASK_PID=50 ";
  const Processes proc;
  proc.add("self", 50, "", {.group = 60, .terminal = 34817});
  EXPECT_EQ(job_of(slurm_task(0, 2) + pty, proc.self()), kAloneInSlurm);
  EXPECT_EQ(job_of(slurm_task(0, 2) + pty + "PMI_RANK=0 PMI_SIZE=2", proc.self()), kAloneInSlurm);
  EXPECT_EQ(job_of(slurm_task(0, 2) + pty + torchrun_rank(0, 2), proc.self()), "torchrun 0/2 0/2");
  EXPECT_EQ(job_of(slurm_task(0, 2) + "SLURM_PTY_PORT=40000"), kAloneInSlurm);
  // `srun --pty PROGRAM`
  proc.add("self", 50, "", {.group = 50, .terminal = 34817});
  EXPECT_EQ(job_of(slurm_task(0, 2) + pty, proc.self()), "Slurm 0/2 0/2");
  // `srun PROGRAM`, typed into that shell
  proc.add("self", 50, "", {.group = 60});
  EXPECT_EQ(job_of(slurm_task(0, 2) + pty, proc.self()), "Slurm 0/2 0/2");
  EXPECT_EQ(job_of(slurm_task(1, 2) + pty, proc.self()), "Slurm 1/2 1/2");
}

TEST(Slurm, ABatchJobThatWasSubmittedFromAStepRunsAlone) {
  const Processes proc;
  proc.add("self", 20, "", {});
  proc.add("20", 10, "", {.title = "/bin/sh"});
  proc.add("10", 1, "", {.title = "slurmstepd: [12.batch]"});
  EXPECT_EQ(job_of(slurm_task(0, 2), proc.self()), kAloneInSlurm);
  proc.add("10", 1, "", {.title = "slurmstepd: [12.0]"});
  EXPECT_EQ(job_of(slurm_task(0, 2), proc.self()), "Slurm 0/2 0/2");
}

using Counts = std::vector<std::size_t>;

/// Under cgroups each of the four tasks sees one GPU, and calls it 0.
Counts sharers_of_confined_tasks(const std::string& binding) {
  const auto task = [&](std::size_t id) {
    return variables(slurm_task(id, 4) + "CUDA_VISIBLE_DEVICES=0 " + binding);
  };
  std::vector<Binding> tasks(4);
  for (std::size_t id = 0; id < 4; ++id) tasks[id].device_mask = device_mask_in(task(id));
  Counts sharers(4);
  for (std::size_t id = 0; id < 4; ++id) {
    sharers[id] = std::min(assign_device(id, tasks, std::vector<Cpus>(1)).sharers,
                           slurm::tasks_per_gpu(task(id)).value_or(4));
  }
  return sharers;
}

TEST(Slurm, TheBindingTellsWhichTasksShareAGpu) {
  const std::vector<std::pair<std::string, Counts>> bindings{
      {"", {4, 4, 4, 4}},
      {"SLURM_TRES_BIND=gres/gpu:none", {4, 4, 4, 4}},
      {"SLURM_GPUS_PER_TASK=1 SLURMD_TRES_BIND=gpu:verbose,none", {4, 4, 4, 4}},
      {"SLURM_TRES_PER_TASK=gres/gpu=1 SLURM_TRES_BIND=gres/gpu:none", {4, 4, 4, 4}},
      {"SLURM_GPUS_PER_TASK=1 SLURM_GPU_BIND=none", {4, 4, 4, 4}},
      {"SLURM_TRES_PER_TASK=cpu=2,gres/gpumem=4 SLURM_TRES_BIND=gres/nic:closest", {4, 4, 4, 4}},
      {"SLURM_GPUS_PER_TASK=1", {1, 1, 1, 1}},
      {"SLURM_TRES_PER_TASK=cpu:2,gres:gpu:1", {1, 1, 1, 1}},
      {"SLURMD_TRES_BIND=gpu:per_task:1", {1, 1, 1, 1}},
      {"SLURM_TRES_BIND=gres/nic:none+gres/gpu:verbose,per_task:1", {1, 1, 1, 1}},
      {"SLURMD_TRES_BIND=gpu:single:2", {2, 2, 2, 2}},
      {"SLURMD_TRES_BIND=gres/gpu:single:1 SLURM_GPUS_ON_NODE=2", {2, 2, 2, 2}},
      {"SLURMD_TRES_BIND=gres/gpu:closest SLURM_GPUS_ON_NODE=4", {1, 1, 1, 1}},
      {"SLURMD_TRES_BIND=gpu:map_gpu:0*2,1", {3, 3, 1, 3}},
      {"SLURMD_TRES_BIND=gres/gpu:mask:0x1,0x2", {2, 2, 2, 2}}};
  for (const auto& [binding, sharers] : bindings)
    EXPECT_EQ(sharers_of_confined_tasks(binding), sharers) << binding;
}

TEST(Slurm, JobsOnOneNodeDoNotShareTheGpuThatEachCallsZero) {
  for (const std::string name : {"SLURM_JOB_GPUS", "SLURM_STEP_GPUS"}) {
    const std::vector<Binding> workers{
        {{}, device_mask_in(variables("CUDA_VISIBLE_DEVICES=0 " + name + "=2"))},
        {{}, device_mask_in(variables("CUDA_VISIBLE_DEVICES=0 " + name + "=3"))}};
    EXPECT_EQ(assign_device(0, workers, std::vector<Cpus>(1)).sharers, 1U) << name;
  }
}

std::string cuda_mask(const char* list) { return device_mask_in({{"CUDA_VISIBLE_DEVICES", list}}); }

TEST(Siblings, BindingsComeFromTheLaunchersOtherDescendants) {
  const Processes proc;
  const std::string own = torchrun_rank(0, 3) + "CUDA_VISIBLE_DEVICES=0";
  proc.add("10", 1, "LOCAL_RANK=2", {});
  proc.add("self", 10, own, {.cpus = "0"});
  proc.add("12", 10, torchrun_rank(1, 3), {.program = "/bin/sh"});
  proc.add("13", 12, torchrun_rank(1, 3) + "CUDA_VISIBLE_DEVICES=1", {.cpus = "2-3,6"});
  // These are ranks of other jobs.
  proc.add("14", 10, torchrun_rank(2, 4) + "CUDA_VISIBLE_DEVICES=0", {});
  proc.add("20", 1, torchrun_rank(2, 3) + "CUDA_VISIBLE_DEVICES=7", {.cpus = "5"});
  const std::vector<Binding> expected{
      {{0}, cuda_mask("0")}, {{2, 3, 6}, cuda_mask("1")}, {{}, exclusive_mask(2)}};
  EXPECT_EQ(find_bindings({0, 3, 0, 3, "torchrun"}, expected[0], variables(own), {}, proc.self()),
            expected);
}

TEST(Siblings, AWrapperThatBecomesTheProgramWhileItIsReadGivesTheProgramsMask) {
  for (const char* wrapper : {"/bin/sh", "/bin/program"}) {
    const Processes proc;
    const std::string own = torchrun_rank(0, 2) + "CUDA_VISIBLE_DEVICES=0";
    proc.add("10", 1, "", {});
    proc.add("self", 10, own, {});
    proc.add("12", 10, "", {.program = wrapper});
    // A pipe holds the reader of the wrapper's variables until the program has taken its place.
    const auto pipe = proc.self().parent_path() / "12/environ";
    std::filesystem::remove(pipe);
    ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
    const std::jthread exec([&] {
      std::ofstream reader(pipe);
      std::filesystem::remove(pipe);
      proc.add("12", 10, torchrun_rank(1, 2) + "CUDA_VISIBLE_DEVICES=0", {});
      for (const char letter : torchrun_rank(1, 2)) reader.put(letter == ' ' ? '\0' : letter);
    });
    const auto bindings = find_bindings({0, 2, 0, 2, "torchrun"}, {{}, cuda_mask("0")},
                                        variables(own), std::chrono::minutes(1), proc.self());
    EXPECT_EQ(bindings[1].device_mask, cuda_mask("0")) << wrapper;
  }
}

/// The sharers of rank 0 of 2, which sees one device and was started with `at_start`. Rank 1 was
/// started with `sibling`, or cannot be seen.
std::size_t sharers_given(const std::string& launcher, const std::string& at_start,
                          const std::string& now, const std::optional<std::string>& sibling = {}) {
  const Processes proc;
  proc.add("10", 1, launcher, {});
  proc.add("self", 10, torchrun_rank(0, 2) + at_start, {});
  if (sibling) proc.add("12", 10, torchrun_rank(1, 2) + *sibling, {});
  const Environment environment = variables(torchrun_rank(0, 2) + now);
  const auto bindings = find_bindings({0, 2, 0, 2, "torchrun"}, {{}, device_mask_in(environment)},
                                      environment, {}, proc.self());
  return assign_device(0, bindings, std::vector<Cpus>(1)).sharers;
}

TEST(Siblings, ARankWithADeviceOfItsOwnDoesNotShareIt) {
  for (const std::string name : {"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=",
                                 "HIP_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=", "ZE_AFFINITY_MASK=",
                                 "ONEAPI_DEVICE_SELECTOR=level_zero:", "STOKER_DEVICE=gpu:"}) {
    SCOPED_TRACE(name);
    const std::string first = name + "0";
    EXPECT_EQ(sharers_given("", first, first, name + "1"), 1U);
    EXPECT_EQ(sharers_given("", first, first, first), 2U);
    // The other rank is late, or in a container.
    EXPECT_EQ(sharers_given("", first, first), 1U);
    EXPECT_EQ(sharers_given(first, first, first), 2U);
    // The program sets the variable, and the other rank has not got so far.
    EXPECT_EQ(sharers_given("", "", first, ""), 1U);
  }
  EXPECT_EQ(sharers_given("", "", ""), 2U);
  const std::string both = "STOKER_DEVICE=cuda:0 CUDA_VISIBLE_DEVICES=1";
  EXPECT_EQ(sharers_given("STOKER_DEVICE=cuda:0", both, both), 1U);
  const std::string only_gpu = "SLURM_GPUS_ON_NODE=1 CUDA_VISIBLE_DEVICES=0";
  EXPECT_EQ(sharers_given("", only_gpu, only_gpu), 2U);
}

}  // namespace
}  // namespace stoker::placement
