include(CMakePackageConfigHelpers)

if(SKBUILD)
  # A wheel would hold a second copy in place of the link, so a linker script stands for it.
  install(TARGETS stoker EXPORT stoker LIBRARY DESTINATION lib NAMELINK_SKIP)
  file(WRITE ${PROJECT_BINARY_DIR}/libstoker.so "INPUT(libstoker.so.${stoker_release})\n")
  install(FILES ${PROJECT_BINARY_DIR}/libstoker.so DESTINATION lib)
else()
  # Another release's library would load the plug-ins that are installed here, which do not fit it.
  install(CODE [[
    file(GLOB other_releases "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/libstoker.so.[0-9]*")
    foreach(library IN LISTS other_releases)
      file(REMOVE "${library}")
    endforeach()]])
  install(TARGETS stoker EXPORT stoker DESTINATION lib)
endif()
set(STOKER_NOTICES "" CACHE PATH "The notices of the libraries that a wheel carries")
if(STOKER_NOTICES)
  install(DIRECTORY ${STOKER_NOTICES}/ DESTINATION third-party-notices)
endif()
install(DIRECTORY include/stoker DESTINATION include)
install(EXPORT stoker NAMESPACE stoker:: FILE stoker-targets.cmake DESTINATION lib/cmake/stoker)
install(FILES cmake/stoker-config.cmake cmake/embed.cmake cmake/write_embedded.cmake
        DESTINATION lib/cmake/stoker)
write_basic_package_version_file(stoker-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/stoker-config-version.cmake DESTINATION lib/cmake/stoker)

# find_package finds the build's own folder too, with no install.
set(package_folder ${PROJECT_BINARY_DIR}/lib/cmake/stoker)
export(EXPORT stoker NAMESPACE stoker:: FILE ${package_folder}/stoker-targets.cmake)
foreach(file cmake/stoker-config.cmake cmake/embed.cmake cmake/write_embedded.cmake
             ${PROJECT_BINARY_DIR}/stoker-config-version.cmake)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${package_folder}/${name} COPYONLY)
endforeach()
