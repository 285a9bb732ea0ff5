# What the benchmarks' program shares with this one.
set(shared options.cpp table.cpp)
add_library(stoker_cli_shared STATIC ${shared})
target_include_directories(stoker_cli_shared PUBLIC . ${PROJECT_SOURCE_DIR}/common)
target_link_libraries(stoker_cli_shared PUBLIC stoker::stoker fmt::fmt nlohmann_json::nlohmann_json
                                               CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp tune/*.cpp
     profile/*.cpp report/*.cpp)
list(REMOVE_ITEM sources ${shared})
add_executable(stoker_cli ${sources})
stoker_embed(stoker_cli report report/page.html)
target_link_libraries(stoker_cli PRIVATE stoker_cli_shared Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(stoker_cli PRIVATE STOKER_VERSION="${PROJECT_VERSION}")
set_target_properties(stoker_cli PROPERTIES OUTPUT_NAME stoker INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS stoker_cli DESTINATION bin)
