// stoker-boost's reader of delimited text.

#include "boost_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::filesystem::path path = fuzz::as_file(fuzz::as_text(data, size), "data.csv");
  stoker::boost::Reading reading;
  reading.target = "y";
  fuzz::read_twice(path, reading);
  // The size picks the options, so that an input is also a plain file.
  reading.target = "0";
  if (size % 3 != 0) reading.hints.has_header = size % 3 == 1;
  if (size % 5 == 0) reading.hints.separator = ';';
  if (size % 7 == 0) reading.weight = "1";
  if (size % 11 == 0) reading.categorical = {"1"};
  fuzz::read_twice(path, reading);
  return 0;
}
