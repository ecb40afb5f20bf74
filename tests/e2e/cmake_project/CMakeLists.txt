cmake_minimum_required(VERSION 3.16)
project(app C CXX)

find_package(ptmobile REQUIRED)

add_executable(app_c app.c)
target_link_libraries(app_c PRIVATE ptmobile::ptmobile)

add_executable(app_cxx app.cc)
target_compile_features(app_cxx PRIVATE cxx_std_17)
target_link_libraries(app_cxx PRIVATE ptmobile::ptmobile)
