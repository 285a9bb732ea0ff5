# What find_package(stoker) reads: the target stoker::stoker, and the function stoker_embed.
include("${CMAKE_CURRENT_LIST_DIR}/stoker-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/embed.cmake")
