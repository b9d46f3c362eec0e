<malloc version="1">
<heap nr="0">
<sizes>
  <size from="49" to="49" total="2107" count="43"/>
  <size from="209" to="209" total="8987" count="43"/>
</sizes>
<total type="fast" count="0" size="0"/>
<total type="rest" count="87" size="115990"/>
<system type="current" size="135168"/>
<system type="max" size="135168"/>
<aspace type="total" size="135168"/>
<aspace type="mprotect" size="135168"/>
</heap>
<total type="fast" count="0" size="0"/>
<total type="rest" count="87" size="115990"/>
<total type="mmap" count="1" size="1052672"/>
<system type="current" size="135168"/>
<system type="max" size="135168"/>
<aspace type="total" size="135168"/>
<aspace type="mprotect" size="135168"/>
</malloc>
