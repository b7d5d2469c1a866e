// The files of Troupe that a job needs. An image names Troupe's libraries by their place in the installation
// and by their content, so it can be restored by the same build in any other place.
#pragma once

#include <map>

#include "images/format/process_image.hpp"
#include "os/io/descriptor.hpp"

namespace troupe::images {

/// Those of this process's installation, relative to its prefix. Some are symbolic links to others.
std::vector<std::string> installed_files();

class installed_libraries {
public:
  installed_libraries();

  /// Rewrites `mapped` if it is one of them.
  void identify(backing::file& mapped);

private:
  struct library {
    std::string name;
    std::uint64_t hash = 0;
  };

  std::map<std::string, library> by_real_path_;
};

/// Throws std::runtime_error if it is not what the image had mapped.
os::descriptor open_mapped_file(const backing::file& wanted);

/// Throws std::system_error, which names the file.
std::string content_of(const std::string& path);

}  // namespace troupe::images
