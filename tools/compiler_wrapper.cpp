// mpicc, mpicxx and mpifort: the system's compiler, with the flags that find the Troupe that they belong to.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "os/host.hpp"
#include "os/text.hpp"
#include "tools/fortran_modules.hpp"

namespace {

namespace os = troupe::os;
using words = std::vector<std::string>;

words operator+(words first, const words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

constexpr bool is_for_fortran = std::string_view(COMPILER_VARIABLE) == "TROUPE_FC";

/// CAF is built on libstdc++, so a program on another standard library gets only MPI.
bool may_use_actors(const words& command) {
  return std::string_view(COMPILER_VARIABLE) == "TROUPE_CXX" &&
         std::ranges::count(command, "-stdlib=libc++") == 0;
}

struct installation {
  bool with_actors;
  std::string include = os::installation_prefix() + "/include";
  std::string lib = os::installation_prefix() + "/lib";
  words compile_flags{"-I" + include};
  words include_folders{include};
  words library_folders{lib};
  words libraries{"mpi_abi"};
  words link_flags =
      words{"-L" + lib} + run_path() + (with_actors ? words{"-ltroupe"} : words{}) + words{"-lmpi_abi"};

  void add(const troupe::tools::fortran_setup& fortran) {
    include_folders.push_back(fortran.modules);
    library_folders.push_back(fortran.modules);
    libraries = words{"troupe_modules", "troupe_fortran"} + libraries;
    compile_flags = compile_flags + words{"-I" + fortran.modules} + fortran.flags;
    link_flags.insert(link_flags.end() - 1, {"-L" + fortran.modules, "-ltroupe_modules", "-ltroupe_fortran"});
  }

  [[nodiscard]] words run_path() const {
    if (lib.find(',') != std::string::npos) return {"-Xlinker", "-rpath", "-Xlinker", lib};
    return {"-Wl,-rpath," + lib};
  }
};

bool links(const words& arguments) {
  const words stop_early{"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"};
  // Given a library, the compiler would link even when it is only asked about itself.
  const bool only_asks = arguments == words{"-v"};
  return !only_asks && std::ranges::find_first_of(arguments, stop_early) == arguments.end();
}

/// The questions that build systems put to the wrappers of Open MPI and MPICH.
std::map<std::string, words> answers(const installation& troupe, const words& compiler,
                                     const words& arguments) {
  const words compile = compiler + troupe.compile_flags + arguments;
  const words whole = links(arguments) ? compile + troupe.link_flags : compile;
  return {{"-show", whole},
          {"-showme", whole},
          {"-showme:command", compiler},
          {"-showme:compile", troupe.compile_flags},
          {"-showme:link", troupe.link_flags},
          {"-showme:incdirs", troupe.include_folders},
          {"-showme:libdirs", troupe.library_folders},
          {"-showme:libs", troupe.libraries},
          {"-showme:version", {"Troupe", TROUPE_VERSION}},
          {"-compile-info", compile},
          {"-compile_info", compile},
          {"-link-info", compile + troupe.link_flags},
          {"-link_info", compile + troupe.link_flags},
          {"-show-compile-info", troupe.compile_flags},
          {"-show-link-info", troupe.link_flags}};
}

/// CMake understands a quoted path only after its flag, and only in double quotes.
std::string quoted(const std::string& word) {
  if (os::shell_quote(word) == word || word.find_first_of("\"$`\\!") != std::string::npos)
    return os::shell_quote(word);
  const std::size_t flag = word.starts_with("-Wl,")                           ? 4
                           : word.starts_with("-I") || word.starts_with("-L") ? 2
                                                                              : 0;
  return fmt::format("{}\"{}\"", word.substr(0, flag), word.substr(flag));
}

/// Chooses the compiler by the options and variables that Open MPI's and MPICH's wrappers take. Removes the
/// option from `arguments`.
words chosen_compiler(words& arguments) {
  const std::string language = std::string(COMPILER_VARIABLE).substr(std::strlen("TROUPE_"));
  const std::string option = fmt::format("-{}=", os::lower_case(language));
  std::optional<std::string> chosen;
  std::erase_if(arguments, [&](const std::string& word) {
    if (word.starts_with(option)) chosen = word.substr(option.size());
    return word.starts_with(option);
  });
  for (const char* family : {"TROUPE_", "OMPI_", "MPICH_"}) {
    if (!chosen) chosen = os::variable((family + language).c_str());
  }
  const words compiler = os::split(chosen.value_or(""));
  return compiler.empty() ? words{DEFAULT_COMPILER} : compiler;
}

int run(words command, const char* self) {
  std::vector<char*> pointers;
  for (auto& word : command) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  ::execvp(pointers[0], pointers.data());
  fmt::print(stderr, "{}: cannot run {}: {} (set {} to the compiler to use)\n", self, command[0],
             std::strerror(errno), COMPILER_VARIABLE);
  return 127;
}

}  // namespace

int main(int count, char** values) try {
  words given(values + 1, values + count);
  const words compiler = chosen_compiler(given);
  installation troupe{may_use_actors(compiler + given)};
  if (is_for_fortran) troupe.add(troupe::tools::set_up_fortran(compiler));

  const auto questions = answers(troupe, compiler, {});
  words arguments;
  std::string question;
  for (const std::string& word : given) {
    const std::string one_dash = word.starts_with("--") ? word.substr(1) : word;
    if (questions.contains(one_dash)) {
      question = one_dash;
    } else {
      arguments.push_back(word);
    }
  }
  const auto known = answers(troupe, compiler, arguments);
  if (question.empty())
    return run(arguments.empty() ? compiler : known.at("-show"), program_invocation_short_name);
  words shown = known.at(question);
  std::ranges::transform(shown, shown.begin(), quoted);
  fmt::print("{}\n", os::join(shown));
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, failure.what());
  return 1;
}
