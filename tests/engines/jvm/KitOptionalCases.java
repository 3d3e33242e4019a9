import org.apache.iceberg.rest.RESTCompatibilityKitCatalogTests;

/** Turns on the features whose cases the compatibility kit has no switch for. */
public final class KitOptionalCases extends RESTCompatibilityKitCatalogTests {
    @Override
    protected boolean supportsNestedNamespaces() {
        return true;
    }

    @Override
    protected boolean supportsNamesWithSlashes() {
        return true;
    }
}
