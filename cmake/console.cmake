# Puts the console's files in the program, as the rows of the table in src/http/console.c.
file(GLOB_RECURSE console_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}/console
  console/*.html console/*.css console/*.js console/*.svg)
list(FILTER console_files EXCLUDE REGEX "node_modules")
set(console_rows "")
foreach(name IN LISTS console_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS console/${name})
  file(READ console/${name} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
  string(APPEND console_rows "FILE_ROW(\"${name}\", \"${escaped}\")\n")
endforeach()
file(CONFIGURE OUTPUT generated/http/console.inc CONTENT "${console_rows}")
