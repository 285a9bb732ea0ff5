find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS data/*.cpp kernels/*.cpp metrics/*.cpp model/*.cpp objectives/*.cpp
     train/*.cpp)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl kernels/*.h metrics/*.cl objectives/*.cl)
add_library(boost_trees STATIC ${sources})
stoker_embed(boost_trees boost ${kernels})
target_include_directories(boost_trees PUBLIC . ${PROJECT_SOURCE_DIR}/common)
target_compile_options(boost_trees PRIVATE -fopenmp-simd -ffp-contract=off)
target_link_libraries(boost_trees PUBLIC stoker::stoker fmt::fmt nlohmann_json::nlohmann_json
                                  PRIVATE ZLIB::ZLIB Threads::Threads)

find_package(FastFloat REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS text/*.cpp)
add_library(boost_text STATIC ${sources} parquet/sheet.cpp)
target_link_libraries(boost_text PUBLIC boost_trees PRIVATE FastFloat::fast_float ${CMAKE_DL_LIBS})

include(${PROJECT_SOURCE_DIR}/cmake/arrow.cmake)
if(TARGET stoker_arrow)
  stoker_plugin(parquet parquet/plugin.cpp)
  target_include_directories(stoker_plugin_parquet PRIVATE .)
  target_link_libraries(stoker_plugin_parquet PRIVATE stoker_arrow nlohmann_json::nlohmann_json)
  # A wheel's plug-in takes the pyarrow that is installed beside it.
  if(SKBUILD)
    set(arrow_folder $ORIGIN/../../../pyarrow)
  endif()
  set_target_properties(stoker_plugin_parquet PROPERTIES INSTALL_RPATH ${arrow_folder})
endif()

if(STOKER_PROGRAMS)
  file(GLOB sources CONFIGURE_DEPENDS command/*.cpp)
  add_executable(stoker-boost ${sources})
  target_link_libraries(stoker-boost PRIVATE boost_text CLI11::CLI11)
  target_compile_definitions(stoker-boost PRIVATE STOKER_VERSION="${PROJECT_VERSION}")
  set_target_properties(stoker-boost PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS stoker-boost DESTINATION bin)
endif()
