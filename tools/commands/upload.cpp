#include <memory>

#include "common/file_names.hpp"
#include "tools/commands/command.hpp"
#include "tools/commands/errors.hpp"
#include "tools/launch/object_store.hpp"
#include "tools/launch/python_task.hpp"
#include "tools/recording/find_segments.hpp"
#include "tools/recording/recording.hpp"
#include "tools/terminal/messages.hpp"

namespace gputape {
namespace {

struct UploadOptions {
  std::string folder;
  std::string url;
};

int run_upload(const UploadOptions& options) {
  if (!is_store_url(options.url)) throw UsageError("upload needs a folder and then an s3:// URL");
  std::set<std::string> folders;
  Recording::open({options.folder});  // Refuses what is no recording.
  for (const std::string& segment : find_segments(options.folder))
    folders.insert(parent_folder(absolute_path(segment)));
  std::vector<std::string> words = {"upload-processes", options.url};
  words.insert(words.end(), folders.begin(), folders.end());
  run_python_task(std::move(words));
  tell("all of " + options.folder + " is in " + options.url);
  return 0;
}

}  // namespace

Command upload_command() {
  const auto options = std::make_shared<UploadOptions>();
  return {"upload",
          "Copy a recording to an object store, or what `run --upload` could not",
          "gputape upload tape s3://bucket/run-7",
          {{"FOLDER", "", &options->folder, "A recording", kRequired},
           {"URL", "", &options->url, "An s3:// URL", kRequired}},
          [options] { return run_upload(*options); }};
}

}  // namespace gputape
