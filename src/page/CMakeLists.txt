# The template, with each file that it names in double braces put in that place.
file(GLOB parts CONFIGURE_DEPENDS *.css *.js)
file(READ page.html template)
foreach(path ${parts})
  get_filename_component(name ${path} NAME)
  file(READ ${path} text)
  string(REPLACE "{{${name}}}" "${text}" template "${template}")
endforeach()
embed_text(page_template "${template}" page.html ${parts})
