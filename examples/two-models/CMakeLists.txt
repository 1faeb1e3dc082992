cmake_minimum_required(VERSION 3.20)
project(two_models C)
find_package(Ingot 0.1 REQUIRED)

add_executable(classify classify.c)
ingot_add_model(classify contrast.ir FLAGS --fp strict)
ingot_add_model(classify ../digits/digits.onnx)
