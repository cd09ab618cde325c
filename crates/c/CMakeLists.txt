# Gives the target `rvjit`. docs/c.md lists the variables.
cmake_minimum_required(VERSION 3.20)
project(rvjit C)

set(RVJIT_RUST_TARGET "" CACHE STRING "Rust's name for the firmware's ISA and ABI; empty for a PC")
set(RVJIT_FEATURES "" CACHE STRING "More extensions, such as rvjit/zba,rvjit/zbb")
set(RVJIT_CARGO_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

set(library "${CMAKE_CURRENT_BINARY_DIR}/librvjit.a")
set(options --quiet --package rvjit-c --target-dir "${RVJIT_CARGO_DIR}" "--features=${RVJIT_FEATURES}")
if(RVJIT_RUST_TARGET)
  # Only the one linked object is kept. Rust's own archive also has a memcpy and soft float,
  # which would displace those of libc and libgcc. Older linkers refuse its list of extensions.
  set(object "${RVJIT_CARGO_DIR}/rvjit-${RVJIT_RUST_TARGET}.o")
  set(commands
    COMMAND ${CMAKE_COMMAND} -E env CARGO_PROFILE_RELEASE_OPT_LEVEL=s CARGO_PROFILE_RELEASE_LTO=fat
      CARGO_PROFILE_RELEASE_CODEGEN_UNITS=1 CARGO_PROFILE_RELEASE_PANIC=abort
      cargo rustc ${options} --release --target ${RVJIT_RUST_TARGET} -- "--emit=obj=${object}"
    COMMAND ${CMAKE_OBJCOPY} --remove-section=.riscv.attributes "${object}" "${library}.o"
    # `ar` writes in place, which would break a link that is reading the old archive.
    COMMAND ${CMAKE_AR} rcs "${library}.new" "${library}.o"
    COMMAND ${CMAKE_COMMAND} -E rename "${library}.new" "${library}")
else()
  set(commands
    COMMAND cargo build ${options}
    COMMAND ${CMAKE_COMMAND} -E copy_if_different "${RVJIT_CARGO_DIR}/debug/librvjit_c.a" "${library}")
endif()
add_custom_target(rvjit_cargo ALL ${commands}
  BYPRODUCTS "${library}" WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)

add_library(rvjit INTERFACE)
add_dependencies(rvjit rvjit_cargo)
target_include_directories(rvjit INTERFACE include)
target_link_libraries(rvjit INTERFACE "${library}")
if(RVJIT_RUST_TARGET)
  target_link_options(rvjit INTERFACE LINKER:--gc-sections)
else()
  target_link_libraries(rvjit INTERFACE m pthread ${CMAKE_DL_LIBS})
endif()
