# Runs during installation, with the variables that package.cmake sets. These are macros so that
# what they install is listed in install_manifest.txt.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)

macro(run_into output)
  execute_process(COMMAND ${ARGN} OUTPUT_FILE "${scratch}/${output}" RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "could not make ${output}: ${status}")
  endif()
endmacro()

macro(install_made name folder)
  get_filename_component(destination "${folder}" ABSOLUTE BASE_DIR "${prefix}")
  file(INSTALL "${scratch}/${name}" DESTINATION "${destination}")
  # One that root left would be in the way of the user's next installation.
  file(REMOVE "${scratch}/${name}")
endmacro()

macro(install_compressed name folder)
  run_into(${name}.gz gzip -9 --no-name --stdout "${scratch}/${name}")
  file(REMOVE "${scratch}/${name}")
  install_made(${name}.gz "${folder}")
endmacro()

macro(install_manual_page)
  run_into(freshberg.1 "${program}" --manual-page)
  install_compressed(freshberg.1 "${man_folder}/man1")
endmacro()

macro(install_completion shell name folder)
  run_into(${name} "${program}" completion ${shell})
  install_made(${name} "${data_folder}/${folder}")
endmacro()

macro(install_completions)
  install_completion(bash freshberg.bash bash-completion/completions)
  install_completion(fish freshberg.fish fish/vendor_completions.d)
  # Debian's zsh reads site-functions only under /usr/local.
  if(prefix STREQUAL /usr AND EXISTS /etc/debian_version)
    install_completion(zsh _freshberg zsh/vendor-completions)
  else()
    install_completion(zsh _freshberg zsh/site-functions)
  endif()
endmacro()

macro(install_unit)
  get_filename_component(bin_path "${bin_folder}" ABSOLUTE BASE_DIR "${prefix}")
  configure_file("${source}/deploy/freshberg.service.in" "${scratch}/freshberg.service" @ONLY)
  install_made(freshberg.service lib/systemd/system)
endmacro()

macro(install_changelog)
  string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
  configure_file("${source}/deploy/debian/changelog.in" "${scratch}/changelog" @ONLY)
  install_compressed(changelog share/doc/freshberg)
endmacro()
