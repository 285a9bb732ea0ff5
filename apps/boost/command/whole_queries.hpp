#pragma once

#include "text/data_file.hpp"

namespace stoker::boost {

/// Throws unless each row has a qid, and those of one query lie together and have one weight. A
/// query that spans several ranks' parts then moves whole to the first of them, after which
/// `data.fail` is no longer there. Every rank must call it.
void find_queries(DataFile& data, const Communicator& ranks);

}  // namespace stoker::boost
