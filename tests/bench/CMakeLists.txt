add_executable(bench_drive drive.c wire.c)
target_link_libraries(bench_drive PRIVATE base)
target_compile_definitions(bench_drive PRIVATE _GNU_SOURCE)

add_executable(bench_floor floor.c)
target_link_libraries(bench_floor PRIVATE PkgConfig::MICROHTTPD PkgConfig::PQ Threads::Threads)
