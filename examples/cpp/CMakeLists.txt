cmake_minimum_required(VERSION 3.20)
project(digits CXX)
find_package(Ingot 0.1 REQUIRED)

add_executable(classify classify.cpp)
target_compile_features(classify PRIVATE cxx_std_14)
ingot_add_model(classify ../digits/digits.onnx)
