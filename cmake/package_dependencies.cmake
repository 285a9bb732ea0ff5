# CPack runs this before it makes the package. Its own search for dependencies would also take in
# the plug-ins for CUDA, SYCL and Parquet, whose libraries are optional and come from elsewhere.
file(GLOB files ${CPACK_STOKER_BUILD}/bin/stoker* ${CPACK_STOKER_BUILD}/lib/libstoker.so)
foreach(plugin opencl clblast mpi gloo)
  file(GLOB found ${CPACK_STOKER_BUILD}/lib/stoker/${plugin}.so)
  list(APPEND files ${found})
endforeach()

# dpkg-shlibdeps works only in a folder that has this file.
set(folder ${CPACK_STOKER_BUILD}/package-dependencies)
file(WRITE ${folder}/debian/control "")
execute_process(
  COMMAND dpkg-shlibdeps -O --ignore-missing-info --warnings=0 -l/usr/lib/${CPACK_STOKER_ARCHITECTURE}
          -l${CPACK_STOKER_BUILD}/lib ${files}
  WORKING_DIRECTORY ${folder} OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "shlibs:Depends=([^\n]*)" answer "${answer}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${CMAKE_MATCH_1}")
