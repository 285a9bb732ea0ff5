# The layer stands below the loader, so it must not link to one. It is loaded into programs that may
# hold another release of Stoker, and so exports only its entry points.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
stoker_plugin(layer ${sources})
target_include_directories(stoker_plugin_layer PRIVATE ${OpenCL_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/common)
target_link_libraries(stoker_plugin_layer PRIVATE stoker_compile)
target_link_options(stoker_plugin_layer PRIVATE
                    LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:-z,nodelete LINKER:-z,defs)
add_dependencies(stoker stoker_plugin_layer)
# Each file keeps the table of the layer below it under one name.
set_target_properties(stoker_plugin_layer PROPERTIES UNITY_BUILD OFF)
