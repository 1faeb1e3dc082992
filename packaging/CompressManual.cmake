# Run by CPack on the files that it is about to pack. Debian wants manual pages compressed, with no time stamp.
file(GLOB_RECURSE pages "${CPACK_TEMPORARY_DIRECTORY}/ingot.1")
execute_process(COMMAND gzip -9 --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
