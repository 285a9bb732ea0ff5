include(CMakePackageConfigHelpers)

install(TARGETS stoker EXPORT stoker DESTINATION lib)
install(DIRECTORY include/stoker DESTINATION include)
install(EXPORT stoker NAMESPACE stoker:: FILE stoker-targets.cmake DESTINATION lib/cmake/stoker)
install(FILES cmake/stoker-config.cmake cmake/embed.cmake cmake/write_embedded.cmake
        DESTINATION lib/cmake/stoker)
write_basic_package_version_file(stoker-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/stoker-config-version.cmake DESTINATION lib/cmake/stoker)
