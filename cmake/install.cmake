# What `cmake --install` gives. Every path in it is relative, so any prefix can be chosen at that time.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(made ${CMAKE_BINARY_DIR}/packaging)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/winnow)

# The program writes its own man page and settings file, from its tables.
foreach(document winnow.1 winnow.ini)
  add_custom_command(
    OUTPUT ${made}/${document}
    COMMAND winnow help --print ${document} > ${made}/${document}
    DEPENDS winnow)
endforeach()
add_custom_target(documents ALL DEPENDS ${made}/winnow.1 ${made}/winnow.ini)

install(TARGETS winnow)
install(TARGETS plugin_balance plugin_canary plugin_content plugin_ratelimit
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/winnow)
install(DIRECTORY include/winnow TYPE INCLUDE)

# winnow::selector is libwinnow. winnow::plugin is the headers alone, since a plugin links nothing.
add_library(plugin_headers INTERFACE)
set_target_properties(plugin_headers PROPERTIES EXPORT_NAME plugin)
set_target_properties(libwinnow PROPERTIES EXPORT_NAME selector)
install(TARGETS libwinnow plugin_headers EXPORT winnow INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT winnow NAMESPACE winnow:: FILE winnow-config.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(${made}/winnow-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${made}/winnow-config-version.cmake DESTINATION ${cmake_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
configure_file(packaging/winnow.pc.in ${made}/winnow.pc @ONLY)
install(FILES ${made}/winnow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES ${made}/winnow.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion/winnow.bash RENAME winnow
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/completion/_winnow DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

# The manual keeps the checkout's layout, so that its links hold.
install(FILES README.md LICENSE ${made}/winnow.ini TYPE DOC)
install(DIRECTORY docs examples plugins TYPE DOC REGEX "/(target|__pycache__)$" EXCLUDE)
