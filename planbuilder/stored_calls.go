package planbuilder

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// noteStoredCalls takes any function that is not MySQL's own for a stored one.
func (b *builder) noteStoredCalls(statement sqlparser.SQLNode) {
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // the visitor returns no error
		if call, ok := node.(*sqlparser.FuncExpr); ok && (!call.Qualifier.IsEmpty() || !slices.Contains(builtInFunctions, call.Name.Lowered())) {
			b.plan.CallsStored = true
		}
		return true, nil
	}, statement)
}

// A name that is missing here only makes a commit slower.
var builtInFunctions = strings.Fields(`
	abs acos adddate addtime aes_decrypt aes_encrypt any_value ascii asin atan atan2 avg benchmark bin bin_to_uuid bit_and bit_count
	bit_length bit_or bit_xor cast ceil ceiling char char_length character_length charset coalesce coercibility collation compress
	concat concat_ws connection_id conv convert convert_tz cos cot count crc32 cume_dist curdate current_date current_role
	current_time current_timestamp current_user curtime database date date_add date_format date_sub datediff day dayname dayofmonth
	dayofweek dayofyear default degrees dense_rank elt exp export_set extract extractvalue field find_in_set first_value floor format
	format_bytes format_pico_time found_rows from_base64 from_days from_unixtime geomcollection geometrycollection get_format get_lock
	greatest group_concat grouping gtid_subset gtid_subtract hex hour icu_version if ifnull inet6_aton inet6_ntoa inet_aton inet_ntoa
	insert instr interval is_free_lock is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6 is_used_lock is_uuid isnull json_array
	json_array_append json_array_insert json_arrayagg json_contains json_contains_path json_depth json_extract json_insert json_keys
	json_length json_merge json_merge_patch json_merge_preserve json_object json_objectagg json_overlaps json_pretty json_quote
	json_remove json_replace json_schema_valid json_schema_validation_report json_search json_set json_storage_free json_storage_size
	json_table json_type json_unquote json_valid json_value lag last_day last_insert_id last_value lcase lead least left length
	linestring ln load_file localtime localtimestamp locate log log10 log2 lower lpad ltrim make_set makedate maketime master_pos_wait
	max md5 microsecond mid min minute mod month monthname multilinestring multipoint multipolygon name_const now nth_value ntile
	nullif oct octet_length ord percent_rank period_add period_diff pi point polygon position pow power ps_current_thread_id
	ps_thread_id quarter quote radians rand random_bytes rank regexp_instr regexp_like regexp_replace regexp_substr release_all_locks
	release_lock repeat replace reverse right roles_graphml round row_count row_number rpad rtrim schema sec_to_time second
	session_user sha sha1 sha2 sign sin sleep soundex source_pos_wait space sqrt statement_digest statement_digest_text std stddev
	stddev_pop stddev_samp str_to_date strcmp subdate substr substring substring_index subtime sum sysdate system_user tan time
	time_format time_to_sec timediff timestamp timestampadd timestampdiff to_base64 to_days to_seconds trim truncate ucase uncompress
	uncompressed_length unhex unix_timestamp updatexml upper user utc_date utc_time utc_timestamp uuid uuid_short uuid_to_bin
	validate_password_strength values var_pop var_samp variance version wait_for_executed_gtid_set week weekday weekofyear
	weight_string year yearweek mbrcontains mbrcoveredby mbrcovers mbrdisjoint mbrequals mbrintersects mbroverlaps mbrtouches
	mbrwithin st_area st_asbinary st_asgeojson st_astext st_buffer st_buffer_strategy st_centroid st_collect st_contains st_convexhull
	st_crosses st_difference st_dimension st_disjoint st_distance st_distance_sphere st_endpoint st_envelope st_equals st_exteriorring
	st_frechetdistance st_geohash st_geomcollfromtext st_geomcollfromwkb st_geometryn st_geometrytype st_geomfromgeojson
	st_geomfromtext st_geomfromwkb st_hausdorffdistance st_interiorringn st_intersection st_intersects st_isclosed st_isempty
	st_issimple st_isvalid st_latfromgeohash st_latitude st_length st_linefromtext st_linefromwkb st_lineinterpolatepoint
	st_lineinterpolatepoints st_longfromgeohash st_longitude st_makeenvelope st_mlinefromtext st_mlinefromwkb st_mpointfromtext
	st_mpointfromwkb st_mpolyfromtext st_mpolyfromwkb st_numgeometries st_numinteriorrings st_numpoints st_overlaps st_pointatdistance
	st_pointfromgeohash st_pointfromtext st_pointfromwkb st_pointn st_polyfromtext st_polyfromwkb st_simplify st_srid st_startpoint
	st_swapxy st_symdifference st_touches st_transform st_union st_validate st_within st_x st_y`)
