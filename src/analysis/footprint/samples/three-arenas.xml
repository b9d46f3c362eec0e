<malloc version="1">
<heap nr="0">
<sizes>
  <size from="49" to="49" total="2107" count="43"/>
  <size from="209" to="209" total="8987" count="43"/>
</sizes>
<total type="fast" count="0" size="0"/>
<total type="rest" count="87" size="115414"/>
<system type="current" size="135168"/>
<system type="max" size="135168"/>
<aspace type="total" size="135168"/>
<aspace type="mprotect" size="135168"/>
</heap>
<heap nr="1">
<sizes>
  <size from="33" to="48" total="2064" count="43"/>
  <unsorted from="609" to="609" total="26187" count="43"/>
</sizes>
<total type="fast" count="43" size="2064"/>
<total type="rest" count="44" size="92843"/>
<system type="current" size="135168"/>
<system type="max" size="135168"/>
<aspace type="total" size="135168"/>
<aspace type="mprotect" size="135168"/>
<aspace type="subheaps" size="1"/>
</heap>
<heap nr="2">
<sizes>
  <size from="33" to="48" total="2064" count="43"/>
  <unsorted from="417" to="417" total="17931" count="43"/>
</sizes>
<total type="fast" count="43" size="2064"/>
<total type="rest" count="44" size="103787"/>
<system type="current" size="135168"/>
<system type="max" size="135168"/>
<aspace type="total" size="135168"/>
<aspace type="mprotect" size="135168"/>
<aspace type="subheaps" size="1"/>
</heap>
<total type="fast" count="86" size="4128"/>
<total type="rest" count="175" size="312044"/>
<total type="mmap" count="1" size="1052672"/>
<system type="current" size="405504"/>
<system type="max" size="405504"/>
<aspace type="total" size="405504"/>
<aspace type="mprotect" size="405504"/>
</malloc>
