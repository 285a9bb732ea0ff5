#pragma once

#include "command/flags.hpp"
#include "files/saved_run.hpp"
#include "method/steps.hpp"

/// What --continue does. A flag that is given replaces the saved run's setting, and whatever is
/// asked for and cannot take effect is refused or gets a notice.
namespace stoker::class2d {

/// Loads the run that `flags` names, and lays the command line over its settings, in `flags`.
SavedRun resume(const std::vector<std::string>& words, Flags& flags);

/// Throws unless the particles are still those of the saved state. Adds a notice if a setting has
/// been edited in RELION's files, which are not what a run goes on from.
void check_files(const SavedRun& saved, const Problem& problem, Flags& flags);

}  // namespace stoker::class2d
